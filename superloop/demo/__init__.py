"""Implements `superloop demo`, which runs the real stack on a small project with a scripted agent."""
