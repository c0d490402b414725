"""Reaching DSH: starting and sharing a Host, the transport, and the wire models."""
