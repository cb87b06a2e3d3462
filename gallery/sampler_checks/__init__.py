"""Run a user's sampler, or one step of it, on targets whose exact draws are known."""
