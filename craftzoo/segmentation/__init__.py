"""Detectors of skill boundaries, and the tables that hold their segments."""
