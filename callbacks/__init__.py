"""Lightning callbacks: skill boundary detection between stages, and rollouts in training."""
