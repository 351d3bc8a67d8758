"""What celery-beat runs."""
