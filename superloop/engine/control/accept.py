"""Carries out `superloop accept`: a person's word stands in for the evidence that a run lacks."""

from collections.abc import Callable

from superloop.checks import conflicts
from superloop.engine.control import branches
from superloop.engine.control.change import change, change_ended
from superloop.engine.engine import Engine
from superloop.engine.job import acceptance
from superloop.model.errors import WrongState
from superloop.model.run import Run
from superloop.model.status import Evidence, Status
from superloop.store.lease import Lease
from superloop.store.runs import only_readable
from superloop.workspace import published


def accept_blocked(engine: Engine, run: Run) -> None:
    """Notes which commit is accepted. The run's next job publishes that, and completes the run."""

    def edit(lease: Lease) -> None:
        now = lease.run
        if now.status is not Status.BLOCKED or now.work.commit != run.work.commit:
            raise WrongState(
                f"Run {run.id} is {now.status}. `superloop pause {run.id}` first, and look again."
            )
        if not (now.spending.usage.calls or now.work.changed):
            raise WrongState(f"No agent has worked on run {run.id} yet, so there is nothing to accept.")
        children = only_readable(engine.runs.many(now.children))
        if not now.work.changed and any(each.work.changed for each in children):
            raise WrongState(
                f"Run {run.id} has not taken over any child's work yet, so accepting it would drop that. "
                f"See to any child that waits, or go on with `superloop continue {run.id} --note TEXT`."
            )
        accepted = now.work.commit
        if now.placement.node == engine.home.node:
            accepted = acceptance.files_to_accept(now, engine.workspace(now))
        now.result.accepting, now.result.excused = accepted, now.clashes
        lease.log("A person has accepted the work as it is.")

    if not change(engine, run.id, engine.runs.ticket(run.id), edit):
        raise WrongState(f"Run {run.id} is working. `superloop pause {run.id}` first.")


def accept_ended(engine: Engine, run: Run, say: Callable[[str], None]) -> None:
    """Accepts an ended run's work, and leaves its status as it is.

    A COMPLETED run needs this only to be excused from other runs' checks, or for commits added by hand.
    """
    run.refuse_if_child()
    if not run.work.changed:
        raise WrongState(f"Run {run.id} has no branch with any work, so there is nothing to accept.")
    tip = None if run.settings.in_place else published.branches(run).get(run.work.branch or "")
    if run.is_done and not run.clashes and tip in (None, run.accepted_commit):
        raise WrongState(f"Run {run.id} needs no accepting: its evidence is {run.result.evidence}.")
    if not run.settings.in_place and (run.update or not tip):
        with published.mirror(run.target) as git:
            tip = tip or branches.restore(engine, run, git, say)
            if fault := conflicts.left_over(run, git, tip):
                raise WrongState(fault)

    def edit(lease: Lease) -> None:
        result = lease.run.result
        result.excused += lease.run.clashes
        result.evidence, result.merge, result.accepted_tip = Evidence.ACCEPTED, None, tip
        result.answer = result.answer or result.last_account or None
        lease.log("A person has accepted the work as it is.")

    change_ended(engine, run.id, edit)
