"""Policies and scripts in a loop with a world."""
