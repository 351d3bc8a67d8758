"""Lets the runs of one node that start alike share one measurement of their checks before the work.

A result may rest on things outside the checkout, which a person changes between runs. So it is passed on only
to runs that were submitted before it was measured, not from a run that has failed, and only until some
run gets stuck.
"""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from string import Template

from pydantic import BaseModel, ValidationError

from superloop.config.home import Home
from superloop.engine.job.context import JobContext
from superloop.model.checks import CheckReport
from superloop.model.ending import AttemptAborted
from superloop.process import variables
from superloop.process.disk import write_atomically
from superloop.process.environment import ALWAYS, allowed
from superloop.process.locks import try_lock
from superloop.workflow.requests import RunCommands
from superloop.workspace import copies
from superloop.workspace.file_state import files_below

MAX_AGE = 12 * 3600
MAX_SCRIPT_BYTES = 1_000_000
POLL_SECONDS = 0.1
WORDS = (re.compile(r"""[^\s"'`;&|<>()=:]+"""), re.compile(r"""(?<=["'])/[^"']+"""))
"""These find a command's bare words, and its quoted paths."""
RUN_ID_VARIABLE = "SUPERLOOP_RUN"
SETTINGS = {"setup", "check", "check_timeout", "check_retries", "must_pass", "test_report", "max_output_mb"}


class Measured(BaseModel):
    report: CheckReport
    by: str
    began: float


def measure_once(
    context: JobContext, request: RunCommands, measure: Callable[[], CheckReport]
) -> CheckReport:
    """Returns another run's report if that will do, and otherwise measures, while the others wait."""
    if not (key := _key(context, request)):
        return measure()
    file = context.engine.home.folder("starts") / f"{key}.json"
    with file.with_suffix(".lock").open("w") as lock:
        has_waited, deadline = False, time.monotonic() + context.run.settings.check_timeout
        while not try_lock(lock) and time.monotonic() < deadline:
            has_waited = True
            if context.poll():
                raise AttemptAborted(context.cut_short().cause, "It was waiting for another run's checks.")
            time.sleep(POLL_SECONDS)
        if report := _take(context, file):
            return report
        if has_waited:  # that run's result is of no use to others, so these need not go in turn
            lock.close()
        began, report = context.now(), measure()
        if _is_shareable(report):
            measured = Measured(report=report, by=context.run.id, began=began)
            write_atomically(file, measured.model_dump_json().encode(), private=True)
        return report


def forget_all(home: Home) -> None:
    """Deletes the node's stored measurements, so that the next run measures its start anew."""
    for file in home.path.glob("starts/*.json"):
        with suppress(OSError):
            file.unlink()


def _key(context: JobContext, request: RunCommands) -> str | None:
    """Digests all that a result is known to rest on. Returns None if it is not to be shared."""
    run, settings, step = context.run, context.run.settings, context.journal[request.name]
    is_again = step.result is not None or run.retry_of or any(each.ending for each in step.attempts[:-1])
    if is_again or settings.in_place or request.overlay or not settings.share_start:
        return None
    texts, env = [*request.commands, *settings.setup], allowed(ALWAYS) | variables.of_run(run)
    expanded = [Template(text).safe_substitute(env) for text in texts]
    texts += [_text_of(file) for file in _files_named(expanded, run.placement.path)]
    if any(RUN_ID_VARIABLE in text for text in texts):
        return None
    root = Path(run.target.location)
    copied = (files_below(root / name) for name in copies.of_settings(run.target, settings))
    facts = [
        [request.at, request.repeats, request.confirms_failures, request.tolerant, texts],
        [str(run.target), run.target.branch, context.workspace.repo("for-each-ref", "refs/tags")],
        {key: value for key, value in settings if key in SETTINGS or key.startswith("sandbox")},
        [run.placement.path, env],
        sorted(each for files in copied for each in files),
    ]
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()


def _files_named(commands: list[str], path: str) -> list[Path]:
    """Lists the scripts and programs outside the repository that the commands name."""
    words = {os.path.expanduser(word) for text in commands for each in WORDS for word in each.findall(text)}
    found = (word if os.path.isabs(word) else shutil.which(word, path=path) for word in sorted(words))
    return [Path(each) for each in found if each and os.path.isfile(each)]


def _text_of(file: Path) -> str:
    with suppress(OSError), file.open(errors="replace") as stream:
        return f"{file.stat().st_ctime_ns} {stream.read(MAX_SCRIPT_BYTES)}"
    return ""


def _is_shareable(report: CheckReport) -> bool:
    """Returns False if a command was flaky, cut short or missing, or left one run's screenshots."""
    return not any(
        each.flaky or each.visits or each.exit_code in (None, 126, 127) or each.missing
        for each in report.results
    )


def _take(context: JobContext, file: Path) -> CheckReport | None:
    run = context.run
    try:
        measured = Measured.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    # A child was submitted with the run that a person started.
    first = context.with_redis(lambda: context.engine.runs.get(run.ancestors[0])) if run.parent else run
    if first.created_at > measured.began or context.now() - measured.began > MAX_AGE:
        return None
    measurer = context.with_redis(lambda: context.engine.runs.get_if_readable(measured.by))
    if not measurer or measurer.needs_attention or (measurer.status.final and not measurer.is_done):
        return None
    if context.workspace.repo.maybe("grep", "-qF", RUN_ID_VARIABLE, measured.report.commit, "--") is not None:
        return None
    context.lease.log(f"Run {measured.by} has measured this very start, so its results are used.")
    # Paths in the output hold the run's id.
    return CheckReport.model_validate_json(measured.report.model_dump_json().replace(measured.by, run.id))
