"""Games of several players, through PettingZoo's parallel interface."""
