"""The parts of `craftzoo skills` (docs/skills.md)."""
