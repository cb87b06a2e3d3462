"""Gaussian mixtures, and their relatives among the clustering methods."""
