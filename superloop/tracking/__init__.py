"""Looks after watches, issues and pull requests by polling. Each poll is safe to cut short and to repeat."""
