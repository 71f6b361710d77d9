"""`craftzoo run`: a plain sequence of our own commands (docs/pipelines.md)."""
