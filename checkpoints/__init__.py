"""Readers of our checkpoints, and of the formats in which weights are published."""
