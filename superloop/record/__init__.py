"""Keeps an agent's own progress record on disk.

In a queued run, the agent appends to a file that its Celery job reads (`inbox`). An agent that works
outside the queue keeps a manual run in its working folder (`manual`).
"""
