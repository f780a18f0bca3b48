"""One run, from a request to its events: the loop wired to everything round it."""
