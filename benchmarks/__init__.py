"""Timings, each beside its peer in one run. Run one with `python -m benchmarks.NAME`."""
