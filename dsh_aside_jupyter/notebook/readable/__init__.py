"""Turning output, and the HTML in it, into the text that a reader sees."""
