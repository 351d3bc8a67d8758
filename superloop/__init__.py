"""Queue work for coding agents and come back to branches that pass their checks."""
