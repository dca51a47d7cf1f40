"""Measurements behind the figures in docs/benchmarks.md. Run them with `make bench`."""
