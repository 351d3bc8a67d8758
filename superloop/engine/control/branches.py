"""Gives an ended run a branch when the target has none, so that work which still exists can be used."""

from collections.abc import Callable

from superloop.engine.control.change import change_ended
from superloop.engine.engine import Engine
from superloop.model.errors import WrongState
from superloop.model.run import Run
from superloop.store.lease import Lease
from superloop.workspace import delivery, published
from superloop.workspace.git import Git


def restore(engine: Engine, run: Run, git: Git, say: Callable[[str], None]) -> str:
    """Publishes the run's commit through `git`, a mirror of the target, and returns that commit."""
    if not run.work.changed:
        raise WrongState(f"Run {run.id} has no branch with any work.")
    if not published.fetch_work(git, run, engine.workspace(run)):
        gone = f"{run.work.branch} has been deleted" if run.work.branch else f"Run {run.id} has no branch"
        raise WrongState(f"{gone}, and neither the target nor this node has the work of run {run.id}.")
    name, commit = delivery.publish(git, run, run.work.commit)
    run.work.branch, event = (
        name,
        f"The target had no branch with the work of run {run.id}, so {name} is made.",
    )

    def store(lease: Lease) -> None:
        lease.run.work.branch = name
        lease.log(event)

    change_ended(engine, run.id, store)
    say(event)
    return commit
