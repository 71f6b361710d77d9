"""How well each method finds true boundaries."""
