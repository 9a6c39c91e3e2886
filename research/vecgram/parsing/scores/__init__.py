"""Bracket scores, and the `evalb` command."""
