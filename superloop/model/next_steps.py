"""Works out the commands that a person may want to type next about a run.

A blank is written like <TEXT>, which a shell refuses to run until it has been filled in.
"""

import glob
import shlex
from typing import NamedTuple

from superloop.model.asking import OWN_WORDS
from superloop.model.checks import CheckReport, Guarded
from superloop.model.comparison import Change
from superloop.model.delivery import Delivery, DeliveryState
from superloop.model.run import Run
from superloop.model.status import Reason, Status
from superloop.model.wait import Wait
from superloop.model.weakening import names_to_accept

FLAGS: dict[str, str] = {
    Reason.THREE_STRIKES: " --note <WHAT-TO-TRY>",
    Reason.SETUP_FAILED: " --setup <COMMAND>",
    Reason.NO_SUCH_TEST: " --must-pass <GLOB>",
}
BUDGET_FLAGS = {
    "max_calls": " --max-calls <N>",
    "max_cost": " --max-cost <USD>",
    "deadline": " --deadline <WHEN>",
}
ONLY_LOOK = ("diff", "logs")
ACCEPT = "take its work as it is, on your word"


class NextStep(NamedTuple):
    """A command to type: `superloop VERB RUN FLAGS`."""

    verb: str
    run: str
    flags: str
    why: str

    @property
    def words(self) -> str:
        return f"{self.verb} {self.run}{self.flags}"


def next_steps(run: Run, delivery: Delivery | None = None) -> list[NextStep]:
    look = NextStep("logs", run.id, "", "see what happened")
    if run.work.changed:
        look = NextStep("diff", run.id, "", "see the change")
    if run.status.final:
        return [look, *_after_ending(run, delivery.state if delivery else None)]
    cancel = NextStep("cancel", run.id, "", "end it")
    if run.reason == Reason.REPLAY_FAILED and run.settings.workflow_snapshot and not run.parent:
        cancel = NextStep("cancel", run.id, "", "put its work on a branch, the --base for the mended file")
    if run.status is Status.BLOCKED and run.wait:
        return [*_to_unblock(run, run.wait, look), cancel]
    return [
        NextStep("logs", run.id, " -f", "follow it"),
        NextStep("pause", run.id, "", "stop it for now"),
        cancel,
    ]


def main_step(run: Run) -> NextStep:
    """Returns the step that moves the run on or, if there is none, one that shows it."""
    if run.question:
        return NextStep("answer", run.id, " <CHOICE>", "answer it")
    steps = (step for step in next_steps(run) if step.verb not in (*ONLY_LOOK, "cancel"))
    return next(steps, NextStep("status", run.id, "", "see it"))


def unaccepted(run: Run) -> Guarded | None:
    """Returns the change to guarded files that the run is blocked on, if it is."""
    gate = run.result.gate
    return gate.guarded if gate and run.reason == Reason.GUARDED_FILES else None


def _after_ending(run: Run, state: DeliveryState | None) -> list[NextStep]:
    if run.parent:
        return [NextStep("status", run.parent, "", "see the run that it is a part of")]
    if run.successor:
        return [NextStep("status", run.successor, "", "see the run that took its place")]
    if run.pull and run.is_done and run.has_branch_with_work and run.pull.state != "closed":
        if run.pull.is_over:
            why = "remove its workspace, and its branch once you have pulled"
            return [NextStep("clean", run.id, " --merged", why)]
        return [NextStep("revise", run.id, " <FEEDBACK>", "ask for changes to its pull request")]
    if state is DeliveryState.MERGED:
        return [NextStep("clean", run.id, " --merged", "remove its branch and workspace")]
    if state is DeliveryState.REVERTED and run.is_done:
        return [
            NextStep("merge", run.id, "", "merge it again"),
            NextStep("revise", run.id, " <FEEDBACK>", "ask for changes"),
        ]
    if run.has_passed and not run.is_done:
        return [NextStep("merge", run.id, "", "merge the candidate that had passed")]
    if not run.is_done:
        start = "without" if run.is_unpublished else "from"
        retry = NextStep("retry", run.id, "", f"start a new run {start} its work")
        can_accept = run.has_branch_with_work and state is not DeliveryState.BRANCH_GONE and not run.update
        return [retry, NextStep("accept", run.id, "", ACCEPT)] if can_accept else [retry]
    was_merged = state is DeliveryState.UNKNOWN and run.result.was_merged
    if not run.has_branch_with_work or was_merged:
        return []
    if state is DeliveryState.BRANCH_GONE:
        return [NextStep("merge", run.id, "", "make its branch again, and merge it")]
    revise = NextStep("revise", run.id, " <FEEDBACK>", "ask for changes")
    if state is DeliveryState.CONFLICTS and run.target.branch:
        update = NextStep("update", run.id, "", f"bring it up to date with {run.target.branch}")
        excuse = NextStep("accept", run.id, "", "let it break those checks, if they are out of date")
        return [update, revise, excuse] if run.clashes else [update, revise]
    into = "" if run.target.branch else " --into <BRANCH>"
    return [NextStep("merge", run.id, into, "check the merged commit, then merge"), revise]


def _to_unblock(run: Run, wait: Wait, look: NextStep) -> list[NextStep]:
    if question := wait.question:
        worded = [*question.needs_note, *(key for key, why in question.choices.items() if why == OWN_WORDS)]
        return [
            NextStep(
                "answer", run.id, f" {shlex.quote(key)}" + (" --note <TEXT>" if key in worded else ""), why
            )
            for key, why in question.explained.items()
        ]
    if guarded := unaccepted(run):
        return [
            NextStep("continue", run.id, _may_edit(guarded.names), "accept that change"),
            NextStep("continue", run.id, " --note <TEXT>", "refuse it"),
        ]
    if wait.reason == Reason.DEPENDENCY_FAILED:
        need = wait.about
        return [NextStep("status", need, "", "see how to finish the run that it needs")] if need else []
    if wait.reason == Reason.CHILD_BLOCKED and wait.about:
        return [NextStep("status", wait.about, "", "see what its child needs")]
    if wait.reason == Reason.BUDGET_SPENT and not wait.option:
        return [look]  # the budget is its batch's, and the detail has the command for that
    flags = BUDGET_FLAGS.get(wait.option or "") or FLAGS.get(wait.reason, "")
    why = f"do {wait.redo} again" if wait.redo else "resume now"
    steps = [look, NextStep("continue", wait.about or run.id, flags, why)]
    if wait.reason == Reason.THREE_STRIKES and run.result.gate:
        steps += _to_correct_checks(run.id, run.result.gate)
    if wait.reason in (Reason.THREE_STRIKES, Reason.BUDGET_SPENT) and run.work.changed:
        steps.append(NextStep("accept", run.id, "", ACCEPT))
    if wait.until:
        steps.append(NextStep("pause", run.id, "", "keep it from waking"))
    return steps


def _to_correct_checks(run_id: str, gate: CheckReport) -> list[NextStep]:
    if gate.count(Change.STILL_FAIL) and gate.count(Change.MENDED):
        why = "ask for some tests only; the rest failed before"
        return [NextStep("continue", run_id, " --must-pass <GLOB>", why)]
    if gate.failed:
        return [NextStep("continue", run_id, " --check <COMMAND>", "replace the checks")]
    names = [name for result in gate.results if result.lost for name in names_to_accept(result)]
    offers = {}
    if names and gate.objections:
        offers[_may_edit(names)] = "accept that those tests no longer run"
    if any(result.tests and result.tests.report_missing for result in gate.results):
        offers[" --test-report none"] = "if the check is always silent on a pass"
    return [NextStep("continue", run_id, flags, why) for flags, why in offers.items()]


def _may_edit(names: list[str]) -> str:
    return "".join(f" --may-edit {shlex.quote(glob.escape(name))}" for name in names)
