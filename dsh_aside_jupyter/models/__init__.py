"""The models that a Host can reach: the catalogue, providers, servers and the demo."""
