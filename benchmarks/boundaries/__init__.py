"""How well each method finds true boundaries (docs/boundaries.md)."""
