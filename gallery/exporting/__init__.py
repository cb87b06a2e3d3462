"""From a regression to a script that stands alone, and from a topic to a notebook."""
