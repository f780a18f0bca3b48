"""What to do after a failed trial, one strategy to a file."""
