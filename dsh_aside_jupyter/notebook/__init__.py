"""What the kernel knows of its notebook: cells, variables and errors, as context and as tools."""
