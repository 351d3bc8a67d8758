"""Prints results to stdout and progress to stderr, without any control code that a terminal would obey."""

import json
import os
import shlex
import sys

from superloop.model.text import plain


def launcher(*, absolute: bool = False) -> str:
    """Returns what this user types to run superloop, such as `./run` in a clone."""
    typed = os.environ.get("SUPERLOOP_LAUNCHER", "superloop")
    return shlex.quote(os.path.abspath(typed) if absolute and "/" in typed else typed)


def as_typed(text: str) -> str:
    """Makes the commands that a message names work for this user."""
    return plain(text).replace("`superloop ", f"`{launcher()} ")


def show(text: str) -> None:
    print(plain(text), flush=True)


def inform(text: str) -> None:
    print(as_typed(text), file=sys.stderr, flush=True)


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2), flush=True)
