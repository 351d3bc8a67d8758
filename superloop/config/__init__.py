"""Finds a node's state folder, and reads the settings and batch files that people give it."""
