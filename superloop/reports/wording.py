"""Describes a run in words, so that the terminal and the HTML report say the same."""

import glob
import shlex
import time
from collections.abc import Sequence
from typing import NamedTuple

from superloop.model.agent import Usage
from superloop.model.asking import OWN_WORDS
from superloop.model.checks import CheckReport, CheckResult, Guarded
from superloop.model.comparison import FAILING, LOST, Change
from superloop.model.durations import format_duration
from superloop.model.run import Run
from superloop.model.status import Evidence, Reason, Status
from superloop.model.wait import Wait
from superloop.model.weakening import names_to_accept

EVIDENCE = {
    Evidence.CHECKED: "a check of yours failed before the work, and all pass now",
    Evidence.SELF_CHECKED: "an agent's own check failed before and passes now, and a reviewer accepted",
    Evidence.REVIEWED: "a model's verdict only; no check could tell done from not done",
    Evidence.NO_REGRESSION: "your checks passed before the work too, so they show only that nothing broke",
    Evidence.ACCEPTED: "a person's word",
    Evidence.CLAIMED: "the agent's own word; there was no check",
}
FLAGS: dict[str, str] = {
    Reason.THREE_STRIKES: ' --note "what to try"',
    Reason.SETUP_FAILED: ' --setup "COMMAND"',
    Reason.NO_SUCH_TEST: ' --must-pass "GLOB"',
}
BUDGET_FLAGS = {"max_calls": " --max-calls N", "max_cost": " --max-cost USD", "deadline": " --deadline WHEN"}


class NextStep(NamedTuple):
    """A command to type: `superloop VERB RUN FLAGS`."""

    verb: str
    flags: str
    why: str


CANCEL = NextStep("cancel", "", "end it")


def agents(run: Run) -> str:
    """Says who plays which role, and on which credential."""
    parts, credentials = [], run.spending.credentials
    for agent in run.all_agents:
        roles = [role for role, assigned in run.agents.items() if assigned.label == agent.label] or [
            "fallback"
        ]
        paid = f" on {credentials[agent.label]}" if agent.label in credentials else ""
        parts.append(f"{agent.label}{paid} ({', '.join(roles)})")
    return "; ".join(parts)


def base(run: Run) -> str | None:
    if run.settings.in_place:
        return None
    commit = run.work.base[:8]
    return f"{run.target.branch}, at {commit}" if run.target.branch else commit


def state(run: Run) -> str:
    notes = [str(word) for word in (run.result.evidence, run.reason) if word and word != run.status.lower()]
    if run.status.final and not run.work.changed:
        notes.append("no change")
    if run.result.changed_tests:
        notes.append("tests changed")
    return f"{run.status} ({', '.join(notes)})" if notes else run.status


def cost(usage: Usage, unpriced: Sequence[str] = ()) -> str:
    return "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.2f}{' + unknown' if unpriced else ''}"


def spent(usage: Usage, unpriced: Sequence[str] = ()) -> str:
    return f"{usage.calls} agent call{'' if usage.calls == 1 else 's'}, cost {cost(usage, unpriced)}"


def elapsed(run: Run) -> str:
    return format_duration((run.ended_at or time.time()) - run.started_at) if run.started_at else "-"


def check(result: CheckResult) -> str:
    """Says how a check ended, and on what that rests."""
    if result.tests is None:
        return f"{result.summary} (by its exit code only)"
    notable = result.listed(*FAILING, *LOST, Change.TOLERATED)
    return " ".join([f"{result.summary}.", *notable]) if notable else result.summary


def unaccepted(run: Run) -> Guarded | None:
    """Returns the change to guarded files that the run is blocked on, if it is."""
    gate = run.result.gate
    return gate.guarded if gate and run.reason == Reason.GUARDED_FILES else None


def next_steps(run: Run) -> list[NextStep]:
    look = (
        NextStep("diff", "", "see the change")
        if run.work.changed
        else NextStep("logs", "", "see what happened")
    )
    if run.status is Status.COMPLETED:
        if not (run.work.changed and run.work.branch):
            return [look]
        into = "" if run.target.branch else " --into BRANCH"
        return [look, NextStep("merge", into, "check the merged commit, then merge")]
    if run.status.final:
        return [
            look,
            NextStep("retry", "", f"start a new run {'without' if run.is_unpublished else 'from'} its work"),
        ]
    if run.status is Status.BLOCKED and run.wait:
        return [*_steps_to_unblock(run, run.wait, look), CANCEL]
    return [NextStep("logs", " -f", "follow it"), NextStep("pause", "", "stop it for now"), CANCEL]


def _steps_to_unblock(run: Run, wait: Wait, look: NextStep) -> list[NextStep]:
    if wait.question:
        return [
            NextStep("answer", f" {shlex.quote(key)}" + (' --note "TEXT"' if why == OWN_WORDS else ""), why)
            for key, why in wait.question.explained.items()
        ]
    if guarded := unaccepted(run):
        return [
            NextStep("continue", _may_edit(guarded.names), "accept that change"),
            NextStep("continue", ' --note "TEXT"', "refuse it"),
        ]
    if wait.reason == Reason.BUDGET_SPENT and not wait.option:
        return [look]  # the budget is its batch's, and the detail has the command for that
    flags = BUDGET_FLAGS.get(wait.option or "") or FLAGS.get(wait.reason, "")
    steps = [look, NextStep("continue", flags, f"do {wait.redo} again" if wait.redo else "resume now")]
    if wait.reason == Reason.THREE_STRIKES and run.result.gate:
        steps += _steps_to_correct_checks(run.result.gate)
    if wait.until:
        steps.append(NextStep("pause", "", "keep it from waking"))
    return steps


def _steps_to_correct_checks(gate: CheckReport) -> list[NextStep]:
    if gate.count(Change.STILL_FAIL) and gate.count(Change.MENDED):
        return [
            NextStep("continue", ' --must-pass "GLOB"', "ask for some tests only; the rest failed before")
        ]
    if gate.failed:
        return [NextStep("continue", ' --check "COMMAND"', "replace the checks")]
    names = [name for result in gate.results if result.lost for name in names_to_accept(result)]
    if names and gate.objections:
        return [NextStep("continue", _may_edit(names), "accept that those tests no longer run")]
    return []


def _may_edit(names: list[str]) -> str:
    return "".join(f" --may-edit {shlex.quote(glob.escape(name))}" for name in names)
