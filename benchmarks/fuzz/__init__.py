"""Seeded fuzzing of everything that reads a file or an answer (docs/results.md)."""
