"""From a file to a table, a corpus or draws."""
