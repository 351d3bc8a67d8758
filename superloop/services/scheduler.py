"""Triggers the watchdog at a steady pace, whatever the wall clock does."""

from celery.beat import Scheduler

ENTRY = "watchdog"


class SteadyScheduler(Scheduler):  # type: ignore[misc]
    """Celery's own scheduler reads the wall clock, so it stops for as long as that has been set back."""

    def tick(self) -> float:
        """Sends the watchdog's message, and returns how long beat sleeps."""
        self.apply_entry(self.schedule[ENTRY], producer=self.producer)
        return float(self.max_interval)
