"""Runs and experiments as people see them. Internal: none of these names is public."""
