"""superloop from Python."""

import builtins
import time
from datetime import datetime
from itertools import islice
from os import PathLike, fspath
from pathlib import Path

from pydantic import BaseModel

from superloop.config.home import Home
from superloop.config.layers import Layer, normalised
from superloop.config.load import RUN_KEYS, node_config, run_settings
from superloop.engine import control
from superloop.engine.submit import submit
from superloop.model.durations import patience
from superloop.model.run import Run
from superloop.model.status import Stop
from superloop.reports.summary import summary
from superloop.services import stack
from superloop.services.connect import connected, polled
from superloop.wiring import drafter


class Usage(BaseModel, frozen=True):
    """None is unknown, which is not the same as 0."""

    calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None


class RunInfo(BaseModel, frozen=True):
    """A run at one moment, with the keys of `status --json`."""

    id: str
    name: str | None
    batch: str | None
    workflow: str
    goal: str
    target: str
    status: str
    reason: str | None
    detail: str | None
    resume_at: datetime | None
    branch: str | None
    commit: str | None
    changed: bool
    evidence: str | None
    usage: Usage
    created_at: datetime
    ended_at: datetime | None
    node: str | None
    run_dir: Path
    workspace: Path
    answer: str | None


class Client:
    """A run is named by its id, a unique start of that, its name, or its `RunInfo`."""

    def __init__(self, home: str | PathLike[str] | None = None, redis_url: str | None = None) -> None:
        """By default, `SUPERLOOP_HOME` and `SUPERLOOP_REDIS_URL`."""
        self._home = Home(Path(home).expanduser().resolve()) if home else Home.from_environment()
        self._redis_url = redis_url

    def submit(self, goal: str, **options: object) -> RunInfo:
        """Takes `start`'s options, such as `target` and `max_calls`. Starts the local stack if need be."""
        given = {
            k: fspath(v) if isinstance(v, PathLike) else v for k, v in normalised(options, "options").items()
        }
        file = given.pop("config", None)
        Layer("options", given).refuse_unknown(RUN_KEYS)
        settings = run_settings(self._home, given, Path(file) if file else None)
        draft = drafter(node_config(self._home, redis_url=self._redis_url)).draft(goal, settings)
        with connected(self._home, redis_url=self._redis_url) as engine:
            stack.ensure_worked_on(engine)
            return _info(submit(engine, draft))

    def get(self, run: str | RunInfo) -> RunInfo:
        with connected(self._home, redis_url=self._redis_url) as engine:
            return _info(engine.runs.find(_name(run)))

    def list(self, *, limit: int = 50, batch: str | None = None) -> builtins.list[RunInfo]:
        """The newest first; or a batch's runs, in their order."""
        with connected(self._home, redis_url=self._redis_url) as engine:
            runs = engine.runs.many(engine.batches.run_ids(batch)[:limit]) if batch else engine.runs.newest()
            return [*map(_info, islice(runs, limit))]

    def wait(self, run: str | RunInfo, timeout: float | str | None = None) -> RunInfo:
        """Until it has ended, or is BLOCKED with no wake-up time. `timeout` seconds raise TimeoutError."""
        deadline = time.monotonic() + patience(timeout)
        with connected(self._home, redis_url=self._redis_url) as engine:
            run_id = engine.runs.find(_name(run)).id
            updates = polled(engine, lambda: engine.runs.get(run_id))
            while not (now := next(updates)).at_rest:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"Run {run_id} is still {now.status}.")
            return _info(now)

    def cancel(self, run: str | RunInfo) -> RunInfo:
        """A run on another node is only asked to stop: `wait` for it."""
        with connected(self._home, redis_url=self._redis_url) as engine:
            return _info(control.stop(engine, engine.runs.find(_name(run)), Stop.CANCEL))


def _name(run: str | RunInfo) -> str:
    return run if isinstance(run, str) else run.id


def _info(run: Run) -> RunInfo:
    return RunInfo.model_validate(summary(run) | {"answer": run.answer})
