"""One Celery job: it claims a run, replays its workflow, makes an attempt, and hands the run on."""
