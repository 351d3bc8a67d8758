"""Waits on a condition."""

import time

import psutil

PATIENCE_SECONDS = 90


def until(condition, what="the condition"):
    """Returns the condition's first true value. `what` may be a function, for the state at the end."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.1)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
