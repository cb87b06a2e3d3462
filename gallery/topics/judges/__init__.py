"""Each topic's independent answers and the judges that use them, in a module named for it."""
