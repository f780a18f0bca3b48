"""The tables, charts and pages that an experiment leaves in its folder."""
