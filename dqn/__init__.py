"""Deep Q-learning (Mnih et al. 2015), with double, dueling, n-step and prioritised variants."""
