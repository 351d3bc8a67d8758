"""Holds what several commands use: options, output, and following a run."""
