"""What to do after a failed trial."""
