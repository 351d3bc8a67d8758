"""Loads prompt templates: those of a workflow's own folder, and those that every workflow may include."""

import inspect
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from superloop.model.text import clip, listing, one_line
from superloop.workflow.role import Role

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


def template_of(role: Role[Any], environment: jinja2.Environment) -> jinja2.Template:
    if isinstance(role.template, Path):
        return environment.get_template(role.template.name)
    return environment.from_string(inspect.cleandoc(role.template))
