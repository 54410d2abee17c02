"""Timings, as ratios within one run. See docs/benchmarks.md."""
