"""Each topic's answer, figures and model checks, in a module named for it. A short page can stay in its script."""
