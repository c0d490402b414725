"""A question on its way: its reply, and the points at which the agent waits for the user."""
