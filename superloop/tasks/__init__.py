"""The Celery jobs, and what a worker does around them."""
