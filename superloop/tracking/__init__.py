"""Looks after watches, issues and pull requests by polling. Each look is safe to cut short and to repeat."""
