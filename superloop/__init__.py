"""Queue work for coding agents and come back to branches that pass their checks."""

from typing import TYPE_CHECKING

from superloop.model.errors import Problem

if TYPE_CHECKING:
    from superloop.client import Client, RunInfo, Usage

__all__ = ["Client", "Problem", "RunInfo", "Usage"]


def __getattr__(name: str) -> object:
    """On first use, because the commands must start without the client's imports."""
    if name not in __all__:
        raise AttributeError(f"module 'superloop' has no attribute {name!r}")
    from superloop import client

    return getattr(client, name)
