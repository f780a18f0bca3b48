"""Whatever makes an attempt."""
