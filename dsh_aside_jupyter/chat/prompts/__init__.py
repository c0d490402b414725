"""What the model is told, and what its tools may do."""
