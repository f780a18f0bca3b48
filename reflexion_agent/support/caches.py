"""What Python's tools write by merely running. It is nobody's work, so nobody is told of it or blamed for it."""

CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"})


def is_cache(path: str) -> bool:
    return not CACHES.isdisjoint(path.split("/"))
