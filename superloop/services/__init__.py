"""Starts and stops the local stack: Redis, the worker, beat and Flower."""
