"""Defines the base classes of everything that is stored. They keep keys that this release does not know.

A later release may add a key without raising the format, so a node must not drop it when it writes.
"""

from pydantic import BaseModel


class Stored(BaseModel, extra="allow"):
    """A stored record that is changed in place."""


class StoredValue(BaseModel, extra="allow", frozen=True):
    """A stored record that is replaced as a whole."""
