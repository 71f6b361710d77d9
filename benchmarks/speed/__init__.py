"""The figures of docs/speed.md, each beside its baseline. Run `python -m benchmarks.speed`."""
