"""Readers that turn each recording format into an `Episode`."""
