"""Defines lanes, where a run's messages wait. A lane is one priority (rank) of one Celery queue.

Lower ranks go first.
"""

from typing import NamedTuple

from superloop.model.settings import TOP_PRIORITY

# Started runs go first: rank 0 if tied to their node, 1 if another may take over. New runs rank from 2.
PINNED, MOVABLE = 0, 1
RANKS = range(2 + 2 * TOP_PRIORITY + 1)
SEPARATOR = "\x06\x16"
"""kombu puts this between a queue's name and its priority in a Redis key."""


class Lane(NamedTuple):
    queue: str
    rank: int

    @property
    def key(self) -> str:
        """The Redis list in which Celery keeps the lane's messages."""
        return f"{self.queue}{SEPARATOR}{self.rank}" if self.rank else self.queue


def rank_of_new(priority: int) -> int:
    return 2 + TOP_PRIORITY - priority


def node_queues(node: str) -> tuple[str, str]:
    return f"started.{node}", f"new.{node}"
