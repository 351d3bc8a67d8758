"""What the commands do with `--batch`."""

import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from superloop.cli import follow, views
from superloop.cli.terminal import show, tell
from superloop.config.layers import Layer, merged
from superloop.engine import control
from superloop.engine.drafts import redraft
from superloop.engine.engine import Engine
from superloop.engine.submit import submit
from superloop.model.batch import Budget
from superloop.model.errors import BadInput
from superloop.model.run import Run
from superloop.model.status import Status, Stop
from superloop.services.connect import polled


def runs_of(engine: Engine, batch: str) -> list[Run]:
    return engine.runs.many(engine.batches.run_ids(batch))


def to_the_end(engine: Engine, batch: str, say: Callable[[str], None], deadline: float = math.inf) -> int:
    engine.batches.get(batch)
    columns = f"Batch {batch}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    try:
        with Progress(*columns, console=Console(stderr=True)) as bar:
            task = bar.add_task(batch)
            for at_rest, total in polled(engine, lambda: engine.batches.progress(batch)):
                bar.update(task, completed=at_rest, total=total)
                if at_rest == total or time.monotonic() > deadline:
                    break
    except KeyboardInterrupt:
        tell(f"It goes on. `superloop status --batch {batch}` shows it.")
        return 130
    if at_rest < total:
        tell(f"Timed out, with {at_rest} of {total} runs at rest.")
        return views.TIMED_OUT
    runs = runs_of(engine, batch)
    say("\n".join(f"{run.id} {views.state(run)}" for run in runs))
    counts = ", ".join(f"{n} {status}" for status, n in Counter(run.status for run in runs).items())
    tell(f"{counts}. `superloop report --batch {batch}` writes the page.")
    return views.worst_exit_code(runs)


def resume(engine: Engine, batch: str, note: str | None, options: dict[str, Any], *, detach: bool) -> int:
    """A new `--max-cost` or `--max-calls` is the batch's own. The other options go to each blocked run."""
    budget = {key: value for key in Budget.model_fields if (value := options.pop(key))}
    engine.batches.allow(batch, merged(Budget, [Layer("options", budget)]))
    blocked = [run for run in runs_of(engine, batch) if run.status is Status.BLOCKED and not run.question]
    for run in blocked:
        control.resume(engine, run, note, options)
    tell(f"Resumed {len(blocked)} of its runs.")
    follow.see_to_workers(engine, None)
    return 0 if detach else to_the_end(engine, batch, show)


def cancel(engine: Engine, batch: str) -> None:
    unfinished = [run for run in runs_of(engine, batch) if not run.status.final]
    for run in unfinished:  # all are asked first, so that none starts in another's place
        engine.runs.request_stop(run.id, Stop.CANCEL)
    for run in unfinished:
        with suppress(BadInput):  # a worker got there first
            control.stop(engine, run, Stop.CANCEL)
    show(f"Cancelled {len(unfinished)} of the batch's runs.")


def retry(engine: Engine, batch: str, note: str | None, *, detach: bool) -> int:
    ended = [run for run in runs_of(engine, batch) if run.status in (Status.FAILED, Status.CANCELLED)]
    if not ended:
        raise BadInput(f"Batch {batch} has no FAILED or CANCELLED run.")
    drafts = [redraft(engine, run, note) for run in ended]
    follow.see_to_workers(engine, None)
    for draft in drafts:
        show(submit(engine, draft).id)
    return 0 if detach else to_the_end(engine, batch, tell)
