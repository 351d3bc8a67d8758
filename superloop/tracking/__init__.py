"""Polls the forges for watches, issues and pull requests. Each poll is safe to cut short and to repeat."""
