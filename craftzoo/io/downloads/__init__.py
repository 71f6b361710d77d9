"""Fetching files over HTTP, so that no partial or damaged one ever gets its final name."""
