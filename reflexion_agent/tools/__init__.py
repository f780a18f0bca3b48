"""Tools with effects."""
