"""Seeds, threads, retries, workers and storage."""
