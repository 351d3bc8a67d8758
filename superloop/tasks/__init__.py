"""Holds the Celery task that advances runs, and the worker's upkeep, shutdown and stop handling."""
