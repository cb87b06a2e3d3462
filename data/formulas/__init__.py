"""From a table and a formula to a design matrix and its priors."""
