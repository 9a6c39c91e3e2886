"""Corpora, tokenisers and named data sets. NumPy and Arrow only: no JAX."""
