"""The speed figures, each beside its baseline. Run `python -m benchmarks.speed`."""
