"""A file for each public function, and what its command prints."""
