"""The PyMC side: compiling, sampling and evaluating a model's graphs."""
