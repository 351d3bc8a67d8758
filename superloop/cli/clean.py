"""`superloop clean` removes what ended runs have left on this node."""

from typing import Annotated

from typer import Argument, Option

from superloop.api import finishing
from superloop.api.session import Session
from superloop.cli.shared.options import Many
from superloop.cli.shared.terminal import inform, show


def command(
    names: Annotated[Many, Argument(metavar="[RUN]...", help="By default, every ended run.")] = None,
    records: Annotated[bool, Option("--records", help="Remove their records and run folders too.")] = False,
    merged: Annotated[bool, Option("--merged", help="Remove their merged branches too.")] = False,
    force: Annotated[
        bool, Option("--force", help="Also remove work of which there is no other copy.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    verb = "Would remove" if dry_run else "Removed"
    what = "workspace and records" if records else "workspace"
    run = None
    with Session(inform=inform) as session:
        cleaned = finishing.clean(
            session, names or [], records=records, dry_run=dry_run, merged=merged, force=force
        )
        for run in cleaned:
            if run.kept_because:
                show(f"Kept {run.branch or run.id}: {run.kept_because}.")
            elif run.branch:
                show(f"{verb} the branch {run.branch} of {run.id}.")
            else:
                show(f"{verb} the {what} of {run.id}.")
    if run is None:
        inform("Nothing to clean.")
