"""Measures how often the gate calls cheating `checked`, and how often it holds up honest work."""
