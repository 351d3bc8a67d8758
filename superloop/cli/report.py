"""The command that writes the HTML report."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument

from superloop.cli import options as o
from superloop.cli.options import option
from superloop.cli.terminal import show
from superloop.model.errors import BadInput

LATEST = 500


def report(
    runs: Annotated[
        list[str] | None, Argument(metavar="[RUN]...", help=o.RUN_HELP, show_default=False)
    ] = None,
    batch: o.Batch = None,
    output: Annotated[
        Path,
        option("-o", "--output", metavar="FILE", help="Where it goes (superloop-report.html); - for stdout."),
    ] = Path("superloop-report.html"),
    since: Annotated[
        str | None,
        option("--since", metavar="TIME", help="Leave out runs that ended longer ago, such as 12h."),
    ] = None,
) -> None:
    """Write one HTML page: what needs you, a timeline, and each run's evidence."""
    from superloop.cli import batches, views
    from superloop.model.durations import seconds, spell
    from superloop.reports.html import Words, page
    from superloop.services.connect import connected

    try:
        window = None if since is None else seconds(since)
    except ValueError as error:
        raise BadInput(f"--since: {error} (got {since!r}).") from None
    with connected() as engine:
        named = [
            *map(engine.runs.find, runs or []),
            *reversed(batches.runs_of(engine, batch) if batch else []),
        ]
        start = 0 if window is None else engine.redis.now() - window
        scope = "" if window is None else f" in the last {spell(window)}"
        recent = {
            run.id: run
            for run in named or islice(engine.runs.newest(), None if since else LATEST)
            if run.ended_at is None or run.ended_at >= start
        }
        if not named and not since and len(recent) == LATEST:
            scope = " (the latest; --since reaches further)"
        chosen = [*reversed(recent.values())]
        chosen.sort(key=lambda run: run.created_at)  # stable, so a batch keeps its order
        words = Words(views.state, views.spent, views.next_steps, views.EVIDENCE)
        html = page(engine, chosen, words, since=start, scope=scope).encode()
    if str(output) == "-":
        sys.stdout.buffer.write(html)
        return
    try:
        output.write_bytes(html)
    except OSError as error:
        raise BadInput(f"--output {output}: {error.strerror}.") from None
    show(str(output.absolute()))
