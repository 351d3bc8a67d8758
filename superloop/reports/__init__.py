"""Writes stored runs out as text, JSON and HTML, for people and scripts."""
