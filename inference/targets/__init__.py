"""Densities that have exact independent draws, on which any sampler can be tested."""
