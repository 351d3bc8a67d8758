"""A run, an event and the stack, in words."""

import glob
import shlex
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from superloop.cli.terminal import launcher
from superloop.engine.engine import Engine
from superloop.model.agent import Usage
from superloop.model.durations import spell
from superloop.model.errors import Problem
from superloop.model.events import Kind, Logged
from superloop.model.question import Question
from superloop.model.run import Run
from superloop.model.status import Evidence, Reason, Status
from superloop.model.text import listing, one_line
from superloop.model.topic import RECORDS
from superloop.services.state import StackFiles

EVIDENCE = {
    Evidence.CHECKED: "a check of yours failed before the work, and all pass now",
    Evidence.SELF_CHECKED: "an agent's own check failed before and passes now, and a reviewer accepted",
    Evidence.REVIEWED: "a model's verdict only; no check could tell done from not done",
    Evidence.NO_REGRESSION: "your checks passed before the work too, so they show only that nothing broke",
    Evidence.ACCEPTED: "a person's word",
    Evidence.CLAIMED: "the agent's own word; there was no check",
}
MENDS = {
    Reason.THREE_STRIKES: ' --note "what to try"',
    Reason.SETUP_FAILED: ' --setup "COMMAND"',
}
BUDGETS = {"--max-calls": " --max-calls N", "--max-cost": " --max-cost USD", "--deadline": " --deadline WHEN"}
TIMED_OUT = 124


def exit_code(run: Run) -> int:
    return {Status.COMPLETED: 0, Status.BLOCKED: 3}.get(run.status, 1)


def worst_exit_code(runs: list[Run]) -> int:
    codes = {*map(exit_code, runs)}
    return 1 if 1 in codes else max(codes, default=0)


def agents(run: Run) -> str:
    """Who plays what, and on which credential."""
    parts = []
    for agent in run.cast:
        roles = [role for role, player in run.agents.items() if player.label == agent.label] or ["fallback"]
        paid = f" on {run.credentials[agent.label]}" if agent.label in run.credentials else ""
        parts.append(f"{agent.label}{paid} ({', '.join(roles)})")
    return "; ".join(parts)


def clock(moment: float) -> str:
    when = datetime.fromtimestamp(moment).astimezone()
    return f"{when:%H:%M:%S}" if abs(moment - time.time()) < 12 * 3600 else f"{when:%b %d %H:%M}"


def log_line(logged: Logged) -> str:
    """An agent's lines are all marked, so that none can pass for superloop's own."""
    mark = {Kind.ENGINE: "", Kind.TOOL: "  > "}.get(logged.event.kind, "  | ")
    return "\n".join(f"{clock(logged.time)} {mark}{line}" for line in logged.event.text.split("\n"))


def state(run: Run) -> str:
    why = [str(word) for word in (run.evidence, run.reason) if word and word != run.status.lower()]
    notes = [*why, "no change"] if run.status.final and not run.changed else why
    return f"{run.status} ({', '.join(notes)})" if notes else run.status


def cost(usage: Usage, unpriced: Sequence[str] = ()) -> str:
    return "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.2f}{' + unknown' if unpriced else ''}"


def spent(usage: Usage, unpriced: Sequence[str] = ()) -> str:
    return f"{usage.calls} agent call{'' if usage.calls == 1 else 's'}, cost {cost(usage, unpriced)}"


def elapsed(run: Run) -> str:
    return spell((run.ended_at or time.time()) - run.started_at) if run.started_at else "-"


def outcome(engine: Engine, run: Run) -> str:
    """What changed, and on what evidence."""
    facts = [("Why", run.detail), ("Changed", _change(engine, run)), ("Branch", run.branch)]
    if run.evidence:
        facts.append(("Evidence", f"{run.evidence}: {EVIDENCE[run.evidence]}"))
    facts += [("Check", result.summary) for result in (run.gate.results if run.gate else [])]
    facts.append(("Spent", f"{elapsed(run)}, {spent(run.usage, run.unpriced)}"))
    if run.resume_at and run.status is Status.BLOCKED:
        facts.append(
            ("Wakes", f"by itself at {clock(run.resume_at)}, in {spell(run.resume_at - time.time())}")
        )
    lines = [
        f"Run {run.id} is {state(run)}.",
        *(f"  {label + ':':9} {text}" for label, text in facts if text),
    ]
    return "\n".join([f"{run.answer}\n", *lines] if run.answer else lines)


def conclusion(engine: Engine, run: Run) -> str:
    """The outcome, and what to type next."""
    commands = [(f"{launcher()} {verb} {run.id}{flags}", why) for verb, flags, why in next_steps(run)]
    width = max(len(command) for command, _ in commands)
    guarded = run.gate.guarded if run.gate and run.reason is Reason.GUARDED_FILES else None
    matter = run.question.text if run.question else guarded.diff if guarded else None
    return "\n".join(
        [
            outcome(engine, run),
            *(["", matter.rstrip(), ""] if matter else []),
            "Next:",
            *(f"  {text:{width}}  # {why}" for text, why in commands),
        ]
    )


def asked(question: Question) -> str:
    numbered = (f"  {n}. {key}: {meaning}" for n, (key, meaning) in enumerate(choices(question).items(), 1))
    return "\n".join(["", question.text, "", *numbered])


def choices(question: Question) -> dict[str, str]:
    return {
        key: one_line(meaning) + (" (recommended)" if key == question.recommended else "")
        for key, meaning in question.choices.items()
    }


def next_steps(run: Run) -> list[tuple[str, str, str]]:
    look = ("diff", "", "see the change") if run.changed else ("logs", "", "see what happened")
    if run.status is Status.COMPLETED:
        merge = (
            "merge",
            "" if run.target.branch else " --into BRANCH",
            "check the merged commit, then merge",
        )
        return [look, merge] if run.changed and run.branch else [look]
    if run.status.final:
        return [
            look,
            ("retry", "", f"start a new run {'without' if run.is_unpublished else 'from'} its work"),
        ]
    cancel = ("cancel", "", "end it")
    if run.status is not Status.BLOCKED:
        return [("logs", " -f", "follow it"), ("pause", "", "stop it for now"), cancel]
    if run.question:
        return [
            *(("answer", f" {shlex.quote(key)}", why) for key, why in choices(run.question).items()),
            cancel,
        ]
    if run.reason is Reason.GUARDED_FILES and run.gate and run.gate.guarded:
        flags = "".join(f" --may-edit {shlex.quote(glob.escape(file))}" for file in run.gate.guarded.files)
        return [
            ("continue", flags, "accept that change"),
            ("continue", ' --note "TEXT"', "refuse it"),
            cancel,
        ]
    mend = MENDS.get(run.reason or Reason.PAUSED, "")
    if run.reason is Reason.BUDGET_SPENT:
        mend = next((more for flag, more in BUDGETS.items() if f"({flag})" in f"{run.detail}"), "")
        if not mend:  # the budget is its batch's, and the detail has the command for that
            return [look, cancel]
    resume = ("continue", mend, "resume now")
    return [look, resume, *([("pause", "", "keep it from waking")] if run.resume_at else []), cancel]


def _change(engine: Engine, run: Run) -> str:
    if not run.changed:
        return "nothing" if run.status.final else "nothing committed so far"
    with suppress(Problem):
        files = engine.workspace(run).changed_files(run.base, run.commit)
        # A diagnosis's record is many files, which would crowd out its fix.
        return listing([*dict.fromkeys("".join(file.partition(RECORDS)[:2]) for file in files)])
    return f"see commit {run.commit}"


def stack(engine: Engine, *, with_login: bool = True) -> str:
    """Without the login where the text may end up in a log."""
    files = StackFiles(engine.home)
    running, flower = files.stack(), files.flower()
    slots = running.concurrency if running else 0
    return "\n".join(
        [
            f"The stack is up, with {slots} slot{'' if slots == 1 else 's'}.",
            f"Flower: {flower.url if flower else 'starting'}",
            f"Login:  {files.flower_login() if with_login else f'see {files.login}'}",
            f"Logs:   {engine.home.folder('logs')}",
        ]
    )
