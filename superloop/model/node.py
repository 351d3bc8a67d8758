"""Defines a node: one state folder (`SUPERLOOP_HOME`), with the workers that use it."""

from pydantic import BaseModel


class Node(BaseModel, frozen=True):
    id: str
    host: str
    slots: int
    agents: list[str]
    format: int = 1
    """The newest format of runs that its workers can read."""
    sandbox: bool = False
    """True if it has been seen to sandbox. It tries only once some run has asked for that."""
    alive: bool = True
