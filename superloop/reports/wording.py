"""Describes a run in words, so that the terminal and the HTML report say the same."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from superloop.model.agent import Usage
from superloop.model.checks import CheckResult
from superloop.model.comparison import FAILING, LOST, Change
from superloop.model.durations import format_duration
from superloop.model.page import Visit
from superloop.model.run import Run
from superloop.model.status import Status
from superloop.model.text import listing, one_line


def agents(run: Run) -> str:
    """Says who plays which role, and on which credential."""
    parts, credentials = [], run.spending.credentials
    for agent in run.all_agents:
        roles = [role for role, assigned in run.agents.items() if assigned.label == agent.label]
        paid = f" on {credentials[agent.label]}" if agent.label in credentials else ""
        parts.append(f"{agent.label}{paid} ({', '.join(roles) or 'fallback'})")
    return "; ".join(parts)


def workers(run: Run) -> str:
    return " and ".join(dict.fromkeys(agent.label for agent in run.agents.values()))


def base(run: Run) -> str | None:
    if run.settings.in_place:
        return None
    commit = run.work.base[:8]
    return f"{run.target.branch}, at {commit}" if run.target.branch else commit


def place(run: Run) -> str:
    """Names the repository in a word, with the base branch."""
    name = PurePosixPath(run.target.location.partition("?")[0]).name.rpartition("@")[2].removesuffix(".git")
    return f"{name}:{run.target.branch}" if run.target.branch else name


def follows(run: Run) -> str | None:
    """Says how the run came from its forerunner or its parent."""
    if run.parentage:
        return f"is {one_line(run.parentage.step)} of run {run.parent}"
    if run.round and not run.update:
        return f"revises {run.retry_of}: {one_line(run.round.feedback, 400)}"
    return run.retry_of and f"{'updates' if run.update else 'retries'} {run.retry_of}"


def state(run: Run) -> str:
    notes = [str(word) for word in (run.result.evidence, run.reason) if word and word != run.status.lower()]
    if run.status.final and not run.work.changed:
        notes.append("no change")
    elif run.work.adds_nothing:
        notes.append("nothing new")
    if run.result.changed_tests:
        notes.append("tests changed")
    return f"{run.status} ({', '.join(notes)})" if notes else run.status


def cost(usage: Usage, unpriced: Sequence[str] = ()) -> str:
    if usage.cost_usd is None:
        return "unknown"
    return f"${usage.cost_usd:.2f}{' + unknown' if unpriced else ''}"


def spent(usage: Usage, unpriced: Sequence[str] = ()) -> str:
    return f"{usage.calls} agent call{'' if usage.calls == 1 else 's'}, cost {cost(usage, unpriced)}"


def elapsed(run: Run) -> str:
    """Says how long the run has worked. Of an older run, only the time from start to end is known."""
    spending = run.spending
    if run.started_at is None:
        return "-"
    if spending.seconds is None:
        return format_duration((run.ended_at or time.time()) - run.started_at)
    if spending.busy_since and run.status is Status.IN_PROGRESS:
        return format_duration(spending.seconds + time.time() - spending.busy_since)
    return format_duration(spending.seconds)


def changes(files: Mapping[str, str], folded: Sequence[str]) -> str:
    """Lists changed files: the source first, then hidden files, then each folded folder as one entry."""
    ranks = {}
    for file, how in files.items():
        if folder := next((folder for folder in folded if f"/{folder}" in f"/{file}"), None):
            ranks["".join(file.partition(folder)[:2])] = 2
        else:
            ranks[file if how == "changed" else f"{file} ({how})"] = int("/." in f"/{file}")
    return listing(sorted(ranks, key=ranks.__getitem__))


def check(result: CheckResult, *, with_files: bool = True) -> str:
    """Says how a check ended, and on what that rests. A text for others names no file of this machine."""
    if result.visits:
        return " ".join(
            [f"{result.summary}.", *filter(None, (_visit(each, with_files) for each in result.visits))]
        )
    if result.tests is None:
        return f"{result.summary} (by its exit code only)"
    notable = result.listed(*FAILING, *LOST, Change.TOLERATED)
    return " ".join([f"{result.summary}.", *notable]) if notable else result.summary


def _visit(visit: Visit, with_files: bool) -> str:
    old = [error for error in visit.errors if error not in visit.new_errors]
    parts = [f"At {step.step}: {step.fault}" for step in visit.steps if step.fault]
    if old:
        parts.append(f"Errors that were there before: {listing(old, 3)}.")
    if with_files and Path(visit.screenshot).is_file():
        parts.append(f"Screenshot: {visit.screenshot}")
    return " ".join(parts)


def sandbox(run: Run) -> str:
    """Says whether the run is confined, and what the user has added to the sandbox."""
    if not (settings := run.settings).sandbox:
        return "off"
    added = {
        "reaches": settings.sandbox_hosts,
        "forwards": [*map(str, settings.sandbox_ports)],
        "reads": settings.sandbox_read,
        "writes": settings.sandbox_write,
    }
    more = (f"; {verb} {listing(names)}" for verb, names in added.items() if names)
    return f"on, network {settings.sandbox_network}{''.join(more)}"


def pull_state(run: Run) -> str | None:
    """Says in a few words where a finished run's pull request stands."""
    if not ((pull := run.pull) and run.is_done) or run.successor or pull.state == "none":
        return None
    if pull.state != "open":
        return f"PR {pull.state}"
    state = "PR draft" if pull.draft else "PR open"
    if pull.ci:
        state += ", no CI" if pull.ci == "none" else f", CI {pull.ci}"
    return state


def pull_request(run: Run) -> str | None:
    if not (pull := run.pull):
        return None
    if not pull.url:
        return pull.detail or (
            "It is being opened." if run.is_done else "It is opened when the run completes."
        )
    rounds = f", {pull.rounds} round{'s' * (pull.rounds != 1)}" if pull.rounds else ""
    state = (pull_state(run) or pull.state).removeprefix("PR ")
    return f"{pull.url} ({state}{rounds}). {pull.detail or ''}".strip()
