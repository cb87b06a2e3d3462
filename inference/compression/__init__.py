"""Predicting text, and so compressing it."""
