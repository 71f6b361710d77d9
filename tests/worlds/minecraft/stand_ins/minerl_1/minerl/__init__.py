"""A stand-in for MineRL 1.0."""
