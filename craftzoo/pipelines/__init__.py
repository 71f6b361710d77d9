"""Whole jobs that join the parts. They return data and report progress; the command line prints."""
