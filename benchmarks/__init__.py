"""Commands that measure speed and quality. Run each as `python -m benchmarks.NAME`."""
