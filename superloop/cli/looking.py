"""The commands that only look: status, logs, diff, wait."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from superloop.cli import options as o
from superloop.cli.terminal import show, show_json, tell
from superloop.model.errors import BadInput

if TYPE_CHECKING:
    from superloop.model.run import Run

LISTED = 50


def status(
    run: o.MaybeRun = None,
    batch: o.Batch = None,
    watch: Annotated[bool, Option("--watch", help="Keep the view up to date.")] = False,
    as_json: o.Json = False,
    limit: Annotated[
        int | None, Option("--limit", min=1, metavar="N", help="The most runs to list (50; of a batch, all).")
    ] = None,
) -> None:
    """List the runs, or show one with what to do next."""
    from itertools import islice

    from superloop.cli import tables
    from superloop.reports.summary import details, summary
    from superloop.services.connect import connected

    if watch and as_json:
        raise BadInput("--watch does not go with --json.")
    if batch:
        o.one_of(run, batch)
    if run and _shown_as_kept(run, as_json=as_json):
        return
    with connected() as engine:
        runs = engine.runs

        def listed() -> "list[Run]":
            if batch:
                return runs.many(engine.batches.run_ids(batch)[:limit])
            return list(islice(runs.newest(), limit or LISTED))

        found = runs.find(run) if run is not None else None
        if found and as_json:
            show_json(details(found, runs.journal(found.id)))
        elif as_json:
            show_json([*map(summary, listed())])
        elif found:
            tables.display(lambda: tables.one_run(engine, runs.get(found.id)), watch=watch)
        else:
            tables.display(lambda: tables.all_runs(engine, listed()), watch=watch)


def _shown_as_kept(name: str, *, as_json: bool) -> bool:
    """A hand-kept run of this folder that the queue knows nothing of."""
    from superloop.record import kept
    from superloop.reports.summary import of_kept

    with suppress(BadInput):
        place = kept.find(Path.cwd(), name)
        if not (found := kept.read(place)).unattended:
            show_json(of_kept(found, place)) if as_json else show(found.page.rstrip())
            return True
    return False


def logs(
    run: o.MaybeRun = None,
    following: Annotated[bool, Option("-f", "--follow", help="Go on until the run stops.")] = False,
) -> None:
    """Show a run's latest events."""
    from superloop.cli import follow, views
    from superloop.cli.choose import chosen
    from superloop.services.connect import connected

    with connected() as engine:
        for _, events in follow.updates(engine, chosen(engine, run).id):
            for logged in events:
                show(views.log_line(logged))
            if not following:
                break


def diff(
    run: o.MaybeRun = None, stat: Annotated[bool, Option("--stat", help="Only a summary.")] = False
) -> None:
    """Show a run's change so far."""
    from superloop.cli.choose import chosen
    from superloop.services.connect import connected
    from superloop.workspace.delivered import diff_so_far

    with connected() as engine:
        found = chosen(engine, run)
    on_terminal = sys.stdout.isatty()
    options = ["--stat"] if stat else [] if on_terminal else ["--binary"]
    patch = diff_so_far(found, engine.workspace(found), *options)
    if not patch and found.started_at and not found.status.final and found.node != engine.home.node:
        tell(f"No change of run {found.id} can be seen from here yet. Its files are on node {found.node}.")
    elif not patch:
        tell(f"Run {found.id} has changed nothing.")
    elif on_terminal:
        show(patch.decode(errors="replace").removesuffix("\n"))
    else:
        sys.stdout.buffer.write(patch)  # byte for byte, so that it applies


def wait(
    runs: Annotated[list[str] | None, Argument(metavar="RUN...", help=o.RUN_HELP, show_default=False)] = None,
    batch: o.Batch = None,
    timeout: Annotated[str | None, o.option("--timeout", metavar="TIME", help="Exit 124 after this.")] = None,
) -> int:
    """Wait until each run has ended, or is blocked with no wake-up time."""
    import time

    from superloop.cli import batches, follow, views
    from superloop.model.durations import patience
    from superloop.services.connect import connected

    deadline = time.monotonic() + patience(timeout)
    o.one_of(runs, batch)
    rested = []
    with connected() as engine:
        if batch:
            return batches.to_the_end(engine, batch, show, deadline)
        for found in [engine.runs.find(name) for name in runs or []]:
            for run, _ in follow.updates(engine, found.id, until=lambda run: run.at_rest):
                if not run.at_rest and time.monotonic() > deadline:
                    tell(f"Timed out: run {run.id} is still {run.status}.")
                    return views.TIMED_OUT
            show(f"{run.id} {views.state(run)}")
            rested.append(run)
    return views.worst_exit_code(rested)
