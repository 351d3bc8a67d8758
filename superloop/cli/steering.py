"""The commands that steer an unfinished run: continue, pause, cancel."""

from superloop.cli import options as o
from superloop.cli.terminal import show
from superloop.model.status import Stop


def continue_(
    run: o.MaybeRun = None,
    note: o.Note = None,
    setup: o.Setup = None,
    max_calls: o.MaxCalls = None,
    call_timeout: o.CallTimeout = None,
    detach: o.Detach = False,
    verbose: o.Verbose = None,
) -> int:
    """Resume a run now; by default this folder's latest unfinished one."""
    from superloop.cli import follow
    from superloop.cli.choose import chosen
    from superloop.engine import control
    from superloop.services.connect import connected

    with connected() as engine:
        found = chosen(engine, run, unfinished=True)
        seen = engine.runs.events(found.id)
        control.resume(
            engine, found, note, {"setup": setup, "max_calls": max_calls, "call_timeout": call_timeout}
        )
        follow.see_to_workers(engine, found.node)
        if detach:
            show(found.id)
            return 0
        return follow.to_the_end(engine, found, verbose=bool(verbose), after=seen[-1].cursor if seen else "0")


def pause(run: o.RunName) -> None:
    """Stop a run's agent and keep its work, until `continue`."""
    _stop(run, Stop.PAUSE)


def cancel(run: o.RunName) -> None:
    """End a run. What it has done stays on its branch."""
    _stop(run, Stop.CANCEL)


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
