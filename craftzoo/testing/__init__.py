"""Checks that your own class keeps the contract of its base class."""
