"""StarCraft II: the real game through pysc2, a simulator, and what an agent sees of either."""
