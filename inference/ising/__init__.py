"""The Ising model."""
