"""`superloop workflow` lists the workflows, and writes a new one."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from superloop.api import workflows
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import launcher, show, show_json

command = typer.Typer(rich_markup_mode=None)


@command.command("new")
def new(file: Annotated[Path, Argument(metavar="FILE", help="Such as flow.py.")]) -> None:
    """Write a short workflow that works as it stands, to change as you like."""
    workflows.write_new(file.expanduser())
    show(f"Wrote {file}. Next:\n  {launcher()} start <GOAL> -w {shlex.quote(str(file))} --check <COMMAND>")


@command.command("list")
def list_(as_json: o.Json = False) -> None:
    """List the built-in workflows, and those of installed packages."""
    found = workflows.listing()
    if as_json:
        show_json([each.as_json() for each in found])
        return
    width = max(len(each.name) for each in found)
    for each in found:
        source = "" if each.package == "superloop" else f" (from {each.package})"
        show(f"{each.name:{width}}  {each.problem or each.summary}{source}")
