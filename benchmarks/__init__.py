"""Whole commands, timed beside their peers. `make benchmark` runs `benchmarks.run`."""
