"""Resumes the runs of a worker that has died as soon as this node has another, without waiting for leases."""

from pathlib import Path

import psutil

from superloop.engine.control import recovery
from superloop.engine.control.change import change
from superloop.engine.engine import Engine
from superloop.model.status import Reason
from superloop.process.locks import is_locked
from superloop.store.lease import Lease


def resume_dead_jobs(engine: Engine) -> None:
    """Resumes each held run whose job is dead: its fence file is unlocked, and its process is gone."""

    def resume(lease: Lease) -> None:
        recovery.interrupt(lease, engine.redis.now())
        if lease.run.reason == Reason.INTERRUPTED:
            recovery.revive(lease, "A new worker")

    for run_id, token in engine.scanner.held():
        if any(map(_is_dead, engine.home.work(run_id).glob(f"fence/{token}.*"))):
            engine.runs.abandon(run_id, token)
            change(engine, run_id, token, resume)


def _is_dead(fence: Path) -> bool:
    try:
        is_there = psutil.Process(int(fence.suffix[1:])).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        is_there = False
    return not (is_there or is_locked(fence))
