"""Runs checks on clean checkouts, and makes sure that they did not pass by being weakened."""
