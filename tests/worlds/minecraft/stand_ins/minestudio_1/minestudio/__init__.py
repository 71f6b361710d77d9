"""A stand-in for MineStudio 1.1."""
