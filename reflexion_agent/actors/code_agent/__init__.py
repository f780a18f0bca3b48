"""The CodeAgent as an actor: the only place that overrides smolagents' private methods."""
