"""The loop, its state and its seams. Nothing here imports smolagents, SQLite, rich or a provider."""
