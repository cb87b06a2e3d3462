"""Regressions with group effects."""
