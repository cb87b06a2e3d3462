"""Tuned primitives that the algorithms are written in. There is no statistics here."""
