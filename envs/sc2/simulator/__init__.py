"""A simulator of three mini-games, written from their maps' rules. Points are complex: x + yj."""
