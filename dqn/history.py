"""DQN-tensorflow's name for the stack of screens, which every algorithm uses."""

from envs.history import History

__all__ = ["History"]
