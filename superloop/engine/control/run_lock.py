"""Keeps `clean` from removing an ended run while another command of this node works with it."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from superloop.engine.engine import Engine
from superloop.model.run import Run
from superloop.process.locks import try_lock


@contextmanager
def locked(engine: Engine, run: Run, say: Callable[[str], None]) -> Iterator[Run]:
    """Locks the run's folder, and yields the run as it then is. Raises NotFound if it has been removed."""
    with ExitStack() as cleanup:
        with suppress(FileNotFoundError):  # the folder is on another node, or is gone
            folder = os.open(run.placement.run_dir, os.O_RDONLY)
            cleanup.callback(os.close, folder)
            if not try_lock(folder):
                say(f"Waiting for another command that works with run {run.id}.")
                fcntl.flock(folder, fcntl.LOCK_EX)
        yield engine.runs.get(run.id)
