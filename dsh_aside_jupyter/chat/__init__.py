"""The main chat and its side conversations."""
