"""Policy gradients behind one runner: A2C, PPO and REINFORCE."""
