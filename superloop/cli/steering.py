"""The commands that steer an unfinished run: continue, answer, tell, pause, cancel."""

from typing import Annotated

import typer
from typer import Argument

from superloop.cli import options as o
from superloop.cli.terminal import show
from superloop.model.status import Stop

NOT_SETTINGS = {"run", "batch", "note", "detach", "verbose"}


def continue_(
    context: typer.Context,
    run: o.MaybeRun = None,
    batch: o.Batch = None,
    note: o.Note = None,
    may_edit: o.MayEdit = None,
    setup: o.Setup = None,
    max_cost: o.MaxCost = None,
    max_calls: o.MaxCalls = None,
    deadline: o.Deadline = None,
    call_timeout: o.CallTimeout = None,
    detach: o.Detach = False,
    verbose: o.Verbose = None,
) -> int:
    """Resume a run now; by default this folder's latest unfinished one."""
    from superloop.cli import batches, follow
    from superloop.cli.choose import chosen
    from superloop.engine import control
    from superloop.services.connect import connected

    options = {key: value for key, value in context.params.items() if key not in NOT_SETTINGS}
    with connected() as engine:
        if batch:
            o.one_of(run, batch)
            return batches.resume(engine, batch, note, options, detach=detach)
        found = chosen(engine, run, unfinished=True)
        seen = engine.runs.events(found.id)
        control.resume(engine, found, note, options)
        follow.see_to_workers(engine, None if found.can_move else found.node)
        if detach:
            show(found.id)
            return 0
        return follow.to_the_end(engine, found, verbose=bool(verbose), after=seen[-1].cursor if seen else "0")


def answer(
    run: o.RunName,
    choice: Annotated[str, Argument(help="One of those that `status` shows.", show_default=False)],
    note: Annotated[str | None, o.option("--note", metavar="TEXT", help="More, in your own words.")] = None,
) -> None:
    """Answer a run's question."""
    from superloop.cli import follow
    from superloop.engine import control
    from superloop.services.connect import connected

    with connected() as engine:
        found = engine.runs.find(run)
        control.answer(engine, found, choice, note)
        follow.see_to_workers(engine, found.node)
    show(f"Run {found.id} goes on.")


def tell(run: o.RunName, text: Annotated[str, Argument(show_default=False)]) -> None:
    """Add an instruction to a run's agent calls, from the next one on."""
    from superloop.engine import control
    from superloop.services.connect import connected

    with connected() as engine:
        found = engine.runs.find(run)
        control.tell(engine, found, text)
    show(f"Run {found.id} will be told in its next agent call.")


def pause(run: o.RunName) -> None:
    """Stop a run's agent and keep its work, until `continue`."""
    _stop(run, Stop.PAUSE)


def cancel(run: o.MaybeRun = None, batch: o.Batch = None) -> None:
    """End a run. What it has done stays on its branch."""
    from superloop.cli import batches
    from superloop.services.connect import connected

    o.one_of(run, batch)
    if run:
        _stop(run, Stop.CANCEL)
        return
    with connected() as engine:
        batches.cancel(engine, f"{batch}")


def _stop(name: str, asked: Stop) -> None:
    from superloop.cli import views
    from superloop.engine import control
    from superloop.services.connect import connected

    with connected() as engine:
        run = control.stop(engine, engine.runs.find(name), asked)
        if engine.runs.stop_requested(run.id):
            show(f"Asked node {run.node} to {asked} run {run.id}.")
        else:
            show(views.conclusion(engine, run))
