"""What must run inside the user's kernel. It uses the standard library alone."""
