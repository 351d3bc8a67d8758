"""Follows a batch with a progress bar, until all its runs are at rest."""

import math
import time
from collections import Counter
from collections.abc import Callable

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from superloop.api import runs
from superloop.api.session import Session
from superloop.cli.shared import exit_codes
from superloop.cli.shared.terminal import inform


def follow(session: Session, batch: str, say: Callable[[str], None], deadline: float = math.inf) -> int:
    """Returns the exit code. `say` gets a line for each run at the end."""
    updates = runs.batch_progress(session, batch)
    columns = f"Batch {batch}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    try:
        with Progress(*columns, console=Console(stderr=True)) as bar:
            task = bar.add_task(batch)
            for at_rest, total in updates:
                bar.update(task, completed=at_rest, total=total)
                if at_rest == total or time.monotonic() > deadline:
                    break
    except KeyboardInterrupt:
        inform(f"It goes on. `superloop status --batch {batch}` shows it.")
        return exit_codes.INTERRUPTED
    if at_rest < total:
        inform(f"Timed out, with {at_rest} of {total} runs at rest.")
        return exit_codes.TIMED_OUT
    rows = runs.rows(session, batch=batch)
    say("\n".join(f"{row.info.id} {row.state}" for row in rows))
    counts = ", ".join(f"{n} {status}" for status, n in Counter(row.info.status for row in rows).items())
    inform(f"{counts}. `superloop report --batch {batch}` writes the page.")
    return exit_codes.of(*rows)
