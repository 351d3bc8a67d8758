"""Holds the periodic work that Celery beat triggers: the watchdog, and the firing of schedules."""
