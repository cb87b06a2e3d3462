"""What several topics have in common."""
