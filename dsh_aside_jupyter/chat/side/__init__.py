"""Asides, `%side` and `%btw`."""
