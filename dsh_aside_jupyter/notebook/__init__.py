"""What a model may know of a notebook, as context and as tools."""
