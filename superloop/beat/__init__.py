"""Holds the work that Celery beat triggers: the watchdog, schedules, polls of forges and the janitor."""
