"""Loads prompt templates: those of a workflow's own folder, and those that every workflow may include."""

from functools import cache
from pathlib import Path

import jinja2

from superloop.model.text import clip, listing, one_line

SHARED = Path(__file__).with_name("templates")


@cache
def templates(*folders: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, SHARED]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clip": clip, "one_line": one_line, "listing": listing}
    return environment
