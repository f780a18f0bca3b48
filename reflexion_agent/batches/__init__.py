"""Batches: one run for each row of a table. Internal: `reflexion batch` is the way in."""
