"""Offline HTML pages, rendered from saved results."""
