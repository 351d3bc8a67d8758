"""Changes the status of a run that no job is working on, so that it gets going again."""

from superloop.engine.job import policy
from superloop.model.status import STRIKES, Reason, Status
from superloop.model.wait import Wait
from superloop.store.lease import Lease


def interrupt(lease: Lease, now: float) -> None:
    if lease.run.status.active:
        detail = "Its worker stopped answering."
        lease.run.move(Status.INTERRUPTED, Wait(reason=Reason.INTERRUPTED, detail=detail, until=now))
        lease.log(f"Watchdog: the run is INTERRUPTED. {detail}")


def offer_to_any_node(lease: Lease) -> None:
    lease.run.placement.node_lost = True
    lease.log(f"Watchdog: node {lease.run.placement.node} is silent, so any node may take the run.")


def revive(lease: Lease, by: str) -> None:
    run = lease.run
    if run.status in (Status.INTERRUPTED, Status.BLOCKED):
        for step in lease.journal.values():
            step.tally = policy.revived(step.tally, run.reason)
        run.strikes %= STRIKES
        status = Status.PENDING if run.status is Status.BLOCKED and not run.started_at else Status.RESUMING
        lease.log(f"{by}: {status} after {run.reason}.")
        run.move(status)
    elif run.reason in (Reason.NEEDS, Reason.CHILDREN):
        run.move(run.status)
