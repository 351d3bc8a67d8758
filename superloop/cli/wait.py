"""`superloop wait` returns when runs are at rest, with an exit code that says how they stand."""

import time
from typing import Annotated

from typer import Argument

from superloop.api import runs
from superloop.api.session import Session
from superloop.cli.shared import batch_progress, exit_codes
from superloop.cli.shared import options as o
from superloop.cli.shared.options import Many, One, option
from superloop.cli.shared.terminal import inform, show
from superloop.model.durations import timeout_seconds


def command(
    names: Annotated[Many, Argument(metavar="RUN...", help=o.RUN_HELP, show_default=False)] = None,
    batch: o.Batch = None,
    timeout: Annotated[One, option("--timeout", metavar="TIME", help="Exit 124 after this.")] = None,
) -> int:
    deadline = time.monotonic() + timeout_seconds(timeout)
    o.one_of(names, batch)
    rested = []
    with Session(inform=inform) as session:
        if batch:
            return batch_progress.follow(session, batch, show, deadline)
        for run_id in [runs.get(session, name).info.id for name in names or []]:
            row = runs.wait(session, run_id, deadline)
            if not row.at_rest:
                inform(f"Timed out: run {run_id} is still {row.info.status}.")
                return exit_codes.TIMED_OUT
            show(f"{run_id} {row.state}")
            rested.append(row)
    return exit_codes.of(*rested)
