"""`superloop browse` serves this folder, and checks one of its pages in Chromium."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from superloop.api import browsing
from superloop.cli.shared.terminal import show

# A step's text may start with a dash, even with -h.
CONTEXT_SETTINGS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def command(
    url: Annotated[str, Argument(metavar="URL", help="A path such as /index.html, or a localhost URL.")],
    steps: Annotated[list[str], Argument(metavar="STEP...", help=browsing.STEPS)],
    serve: Annotated[
        str | None,
        Option(
            "--serve", metavar="COMMAND", help="Starts the server on {port}. By default, files are served."
        ),
    ] = None,
    allow: Annotated[
        list[str] | None, Option("--allow", metavar="TEXT", help="An error with this text is expected.")
    ] = None,
    timeout: Annotated[
        float, Option("--timeout", min=0.1, metavar="SECONDS", help="How long a step may wait.")
    ] = 5,
    screenshot: Annotated[
        Path | None, Option("--screenshot", metavar="FILE", help="Save the page's last state as a PNG.")
    ] = None,
) -> None:
    visit = browsing.browse(
        url, steps, serve=serve, allowed=allow or [], seconds=timeout, screenshot=screenshot
    )
    for step in visit.steps:
        show(f"FAILED {step.step}: {step.fault}" if step.fault else f"ok     {step.step}")
    for error in visit.errors:
        show(f"ERROR  {error}")
    if visit.steps[-1].fault or visit.new_errors:
        raise Exit(1)
