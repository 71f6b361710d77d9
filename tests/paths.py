from pathlib import Path

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests/formats/stored"
"""A small file of each version of each format, as a release wrote it."""
