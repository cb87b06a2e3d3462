"""Regressions and classifiers."""
