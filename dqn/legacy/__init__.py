"""Imports the checkpoints and weights of devsisters/DQN-tensorflow, of every generation."""
