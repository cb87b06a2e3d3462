"""One record for each kind of problem, with the function that reads it."""
