"""DSH's events, folded into messages and written as Markdown. Nothing here does any I/O."""
