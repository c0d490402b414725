"""What the browser shows of the conversations, and the actions that it may take."""
