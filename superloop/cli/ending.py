"""The commands for a run that has ended: result, merge, clean."""

from typing import Annotated

from typer import Argument, Option

from superloop.cli import options as o
from superloop.cli.terminal import show, tell
from superloop.model.errors import BadInput
from superloop.model.status import Status


def result(run: o.MaybeRun = None) -> int:
    """Run a finished run's checks again (in spec, its result agent too), on its branch as it is now."""
    from superloop.cli import views
    from superloop.cli.choose import chosen
    from superloop.engine import ended
    from superloop.services.connect import connected

    with connected() as engine:
        found = chosen(engine, run)
        if not found.status.final:
            tell(f"superloop: Run {found.id} has not finished: it is {views.state(found)}.")
            return 3 if found.status is Status.BLOCKED else 2
        report = ended.verify(engine, found, tell)
    if not report.results and not report.judged_by:
        show(f"Run {found.id} has no check to run again. It is {views.state(found)}.")
        return views.exit_code(found)
    found_true = [
        *(r.summary for r in report.results),
        *([f"{report.judged_by} accepts"] if report.judged_by else []),
    ]
    show(" ".join(f"{each}." for each in found_true) if report.passed else report.complaint)
    show(f"Run {found.id} {'passes' if report.passed else 'fails'} its checks at {report.commit[:8]}.")
    return 0 if report.passed else 1


def merge(
    run: o.RunName,
    into: Annotated[
        str | None, o.option("--into", metavar="BRANCH", help="Not the run's base branch.")
    ] = None,
) -> None:
    """Merge a completed run, if the merged commit passes its checks."""
    from superloop.engine import ended
    from superloop.services.connect import connected

    with connected() as engine:
        found = engine.runs.find(run)
    show(ended.merge(found, into, tell))


def clean(
    runs: Annotated[
        list[str] | None, Argument(metavar="[RUN]...", help="By default, every ended run.")
    ] = None,
    records: Annotated[bool, Option("--records", help="Remove their records and run folders too.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Remove ended runs' workspaces. Branches and unpublished work stay."""
    from superloop.engine import ended
    from superloop.services.connect import connected

    with connected() as engine:
        named = [engine.runs.find(name) for name in runs or []]
        for name, run in zip(runs or [], named, strict=True):
            if len(name) < 4 and name != run.settings.name:  # it may be a name that has gone
                raise BadInput(f"{name!r} is only the start of {run.id}. To clean that run, give more of it.")
            if not run.status.final:
                raise BadInput(f"Run {run.id} has not ended. `superloop cancel {run.id}` ends it.")
        here = [
            run for run in named or engine.runs.newest() if run.status.final and run.node == engine.home.node
        ]
        wanted = [run for run in here if records or engine.home.work(run.id).exists()]
        for run in wanted:
            if why := ended.unpublished(engine, run):
                show(f"Kept {run.id}: {why} ({run.workspace}).")
                continue
            if records and engine.runs.is_needed(run.id):
                show(f"Kept {run.id}: an unfinished run needs it.")
                continue
            if not dry_run:
                ended.clean(engine, run, records=records)
            what = "workspace and records" if records else "workspace"
            show(f"{'Would remove' if dry_run else 'Removed'} the {what} of {run.id}.")
    if not wanted:
        tell("Nothing to clean.")
