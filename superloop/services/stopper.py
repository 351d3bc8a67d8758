"""Carries out `pause` and `cancel` in a subprocess, so they work with no free worker or the stack down."""

import os
import subprocess
import sys

from superloop.engine.engine import Engine
from superloop.model.errors import Problem
from superloop.process.sweep import MARK


def stop_runs(engine: Engine, run_ids: list[str]) -> None:
    """Returns when these runs, which have been asked to stop, have done so. See `superloop.tasks.stop`."""
    home, log = engine.home, engine.home.log("stop")
    env = {**os.environ, "SUPERLOOP_HOME": str(home.path), MARK: f"{home.node}/stop"}
    if engine.config.redis_url:
        env["SUPERLOOP_REDIS_URL"] = engine.config.redis_url
    with log.open("a") as output:
        stopper = subprocess.Popen(
            [sys.executable, "-I", "-m", "superloop.tasks.stop"],
            cwd=home.path,
            env=env,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    stopper.communicate("\n".join(run_ids).encode())
    if stopper.returncode and any(map(engine.runs.stop_requested, run_ids)):
        raise Problem(f"The run could not be stopped from here, and is left to a worker. See {log}.")
