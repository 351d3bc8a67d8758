"""What is done to a run from outside its jobs, by the watchdog or a person. Each takes the lease too."""

import time
from collections.abc import Callable
from typing import Any

from superloop.config.load import amended
from superloop.engine import job, policy
from superloop.engine.engine import Engine
from superloop.engine.steps import first_job
from superloop.model.errors import BadInput
from superloop.model.question import Question
from superloop.model.run import Run
from superloop.model.status import Reason, Status, Stop
from superloop.store import turns
from superloop.store.lease import Lease

POLL_SECONDS = 0.1


def change(engine: Engine, run_id: str, ticket: int, edit: Callable[[Lease], None]) -> bool:
    """False if somebody holds the run, or has changed it since `ticket` was read."""
    lease = engine.runs.claim(run_id, ticket)
    if lease is None:
        return False
    try:
        edit(lease)
    finally:
        if message := lease.release():
            engine.send(message)
    return True


def interrupt(engine: Engine, lease: Lease) -> None:
    if lease.run.status.active:
        detail = "Its worker stopped answering."
        lease.run.move(Status.INTERRUPTED, Reason.INTERRUPTED, detail, engine.redis.now())
        lease.say(f"Watchdog: the run is INTERRUPTED. {detail}")


def set_adrift(lease: Lease) -> None:
    lease.run.adrift = True
    lease.say(f"Watchdog: node {lease.run.node} is silent, so any node may take the run.")


def revive(lease: Lease, by: str) -> None:
    if lease.run.status in (Status.INTERRUPTED, Status.BLOCKED):
        for step in lease.journal.values():
            step.tally = policy.revived(step.tally, lease.run.reason)
        lease.run.strikes %= policy.STRIKES
        lease.say(f"{by}: RESUMING after {lease.run.reason}.")
        lease.run.move(Status.RESUMING)
    elif lease.run.reason is Reason.NEEDS:
        lease.run.move(Status.PENDING)


def resume(engine: Engine, run: Run, note: str | None, options: dict[str, Any]) -> None:
    """`superloop continue`."""
    amends = amended(run.settings, options) != run.settings or bool(options.get("deadline"))
    if run.status.final:
        raise BadInput(f"Run {run.id} has ended ({run.status}). `superloop retry {run.id}` starts a new one.")

    if run.question:
        raise BadInput(f"Run {run.id} waits for an answer. `superloop status {run.id}` shows the question.")

    def edit(lease: Lease) -> None:
        _amend(lease, options, engine.redis.now())
        if lease.run.reason in (Reason.USAGE_LIMIT, Reason.AGENT_UNAVAILABLE):
            turns.hasten(engine.redis, lease.run.cast, lease.run.node)
        lease.run.blocked_tree = None
        if note:
            engine.runs.add_note(run.id, note)
        revive(lease, "continue")

    if run.status.active and not amends:
        if note:
            engine.runs.add_note(run.id, note)
    elif not change(engine, run.id, engine.runs.ticket(run.id), edit) and (amends or note):
        raise BadInput(f"Run {run.id} is working. `superloop pause {run.id}` first, to change its options.")


def answer(engine: Engine, run: Run, typed: str, note: str | None) -> None:
    """The first answer wins."""

    name = run.job.step

    def asked(now: Run) -> Question:
        if now.question is None or now.job.step != name:
            raise BadInput(f"Run {run.id} has no open question: it is {now.status}.")
        return now.question

    def edit(lease: Lease) -> None:
        choice = asked(lease.run).choose(typed, note)
        lease.journal[name].done, lease.journal[name].result = True, choice.model_dump()
        lease.say(f"{name}: answered {choice.key}. {choice.note}".strip())
        lease.run.move(Status.RESUMING)

    while asked(engine.runs.get(run.id)) and not change(engine, run.id, engine.runs.ticket(run.id), edit):
        time.sleep(POLL_SECONDS)


def tell(engine: Engine, run: Run, text: str) -> None:
    if run.status.final:
        raise BadInput(f"Run {run.id} has ended. `superloop retry {run.id} --note TEXT` starts a new one.")
    engine.runs.add_note(run.id, text)


def _amend(lease: Lease, options: dict[str, Any], now: float) -> None:
    run, before = lease.run, lease.run.settings
    run.settings = amended(before, options)
    run.max_calls = run.settings.max_calls or run.max_calls
    if options.get("deadline"):
        run.deadline_at = None
        run.count_deadline(given=now, started=run.started_at and now)
    if run.settings.setup != before.setup:
        # A check that failed only for want of this setup proves nothing by passing now.
        redone = {"prepare", "gate"} if before.in_place else {"prepare", "gate", "baseline"}
        for step in lease.journal.values():
            if step.role in redone and (step.role != "gate" or step.name == run.job.step):
                step.reopen()
        run.job = first_job(run.settings)


def stop(engine: Engine, run: Run, asked: Stop) -> Run:
    """Returns when the run has stopped, or at once if that is for another node to do."""
    if run.status.final:
        raise BadInput(f"Run {run.id} has already ended ({run.status}).")
    engine.runs.request_stop(run.id, asked)
    while run.node == engine.home.node or run.is_free:
        ticket = engine.runs.ticket(run.id)
        if not engine.runs.stop_requested(run.id):
            break
        # If no worker holds the run, this process is its job. It starts no attempt.
        job.work(engine, run.id, ticket, shutting_down=lambda: True)
        time.sleep(POLL_SECONDS)
    return engine.runs.get(run.id)
