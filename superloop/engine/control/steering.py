"""Carries out `superloop continue`, `answer` and `tell` on an unfinished run."""

import time
from contextlib import suppress
from functools import partial
from typing import Any

from superloop.config.load import amended
from superloop.engine.control.change import POLL_SECONDS, change
from superloop.engine.control.recovery import revive
from superloop.engine.engine import Engine
from superloop.engine.submit import sandbox_rules
from superloop.engine.submit.drafter import require_valid_checks
from superloop.engine.submit.runs import first_job
from superloop.model import asking
from superloop.model.errors import WrongState
from superloop.model.globs import matches
from superloop.model.journal import StepKind, measure_again, reopen_from
from superloop.model.next_steps import unaccepted
from superloop.model.question import Question
from superloop.model.run import Run
from superloop.model.secrets import by_name
from superloop.model.settings import CHECK_KEYS, Settings
from superloop.model.status import Reason, Status
from superloop.store import admission
from superloop.store.lease import Lease
from superloop.store.runs import only_readable
from superloop.workspace import copies, known_secrets

NOT_FOR_CHILDREN = CHECK_KEYS | {"max_calls", "max_cost", "deadline"}


def require_valid(run: Run, options: dict[str, Any]) -> None:
    settings = amended(run.settings, options)
    for pattern in settings.copy_globs[len(run.settings.copy_globs) :]:
        copies.require_match(run.target, pattern)
    if _changes_checks(run.settings, settings):
        if run.parentage and run.parentage.is_candidate:
            raise WrongState(f"Run {run.id} has the checks of run {run.parent}. Change them there.")
        require_valid_checks(settings, run.placement.path)
        if settings.in_place and run.work.changed:
            raise WrongState(
                f"Run {run.id} has changed its folder, so its start cannot be measured again. "
                "Cancel it, and give the new checks to `superloop retry`."
            )


def _changes_checks(before: Settings, after: Settings) -> bool:
    return before.model_dump(include=CHECK_KEYS) != after.model_dump(include=CHECK_KEYS)


def resume(engine: Engine, run: Run, note: str | None, options: dict[str, Any]) -> None:
    """Resumes a run now, with any new options. This is `superloop continue`."""
    settings = amended(run.settings, options)
    amends = settings != run.settings or bool(options.get("deadline"))
    if run.status.final:
        raise WrongState(
            f"Run {run.id} has ended ({run.status}). `superloop retry {run.id}` starts a new one."
        )

    # New checks are an answer to an agent that doubts the old ones.
    if run.question and not (
        _changes_checks(run.settings, settings)
        and engine.runs.journal(run.id)[run.job.step].kind is StepKind.AGENT
    ):
        raise WrongState(f"Run {run.id} waits for an answer. `superloop status {run.id}` shows the question.")

    require_valid(run, options)
    if amended(run.settings, _shared(options)) != run.settings and any(
        each.status.active and not each.wait for each in engine.runs.descendants(run)
    ):
        raise _is_working(run)
    if run.settings.sandbox:
        is_here = run.placement.node == engine.home.node
        sandbox_rules.require_valid(settings, engine.home, is_here=is_here)

    def edit(lease: Lease) -> None:
        _amend(lease, options, engine.redis.now())
        if lease.run.reason in (Reason.USAGE_LIMIT, Reason.AGENT_UNAVAILABLE):
            admission.expire_pauses(engine.redis, lease.run.all_agents, lease.run.placement.node)
        if lease.run.wait and (step := lease.journal.get(lease.run.wait.redo or "")):
            reopen_from(lease.journal, step)
        lease.run.work.blocked_tree = None
        if amends or note:
            lease.run.result.accepting = None
        if note:
            _add_note(engine, run, note)
        if len(engine.runs.notes(run.id)) > lease.run.notes_heard:
            _refuse_guarded_change(lease)
        if run.children:
            lease.save()  # they read their budget from it
            _resume_children(engine, run, options)
        revive(lease, "continue")

    if run.status.active and not amends:
        if note:
            _add_note(engine, run, note)
        _resume_children(engine, run, options)
    elif not change(engine, run.id, engine.runs.ticket(run.id), edit) and (amends or note):
        raise _is_working(run)


def _refuse_guarded_change(lease: Lease) -> None:
    """A note to a run that is blocked on guarded files refuses what `--may-edit` has not accepted."""
    run, guarded = lease.run, unaccepted(lease.run)
    if guarded is None or all(matches(name, run.settings.may_edit) for name in guarded.names):
        return
    files = [file for file in guarded.files if not matches(file, run.settings.may_edit)]
    run.work.refused = run.work.refused | dict.fromkeys(files, run.work.commit)
    run.work.refusing = guarded.model_copy(update={"files": files}) if files else None
    authors = [step for step in lease.journal.values() if any(each.writes for each in step.attempts)]
    if authors:
        reopen_from(lease.journal, max(authors, key=lambda step: step.attempts[-1].started_at))


def _is_working(run: Run) -> WrongState:
    return WrongState(f"Run {run.id} is working. `superloop pause {run.id}` first, to change its options.")


def _shared(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key not in NOT_FOR_CHILDREN}


def _resume_children(engine: Engine, run: Run, options: dict[str, Any]) -> None:
    shared = _shared(options)
    for child in only_readable(engine.runs.many(run.children)):
        if child.question:
            amend = partial(_amend, options=shared, now=engine.redis.now())
            change(engine, child.id, engine.runs.ticket(child.id), amend)
        elif not child.status.final:
            with suppress(WrongState):  # it is at work, or has just ended
                resume(engine, child, None, shared)


def _add_note(engine: Engine, run: Run, note: str) -> None:
    note = by_name(note, known_secrets.of_run(run))
    if not engine.runs.add_note(run.id, note):
        raise WrongState(
            f"Run {run.id} is just completing. `superloop revise {run.id} TEXT` changes its work."
        )
    for each in engine.runs.descendants(run):
        if not each.status.final:
            engine.runs.add_note(each.id, note)


def answer(engine: Engine, run: Run, typed: str, note: str | None) -> None:
    """Stores a person's answer to the run's open question, and resumes the run. The first answer wins."""

    name, secrets = run.job.step, known_secrets.of_run(run)
    typed, note = by_name(typed, secrets), note and by_name(note, secrets)

    def asked(now: Run) -> Question:
        if now.question is None or now.job.step != name:
            raise WrongState(f"Run {run.id} has no open question: it is {now.status}.")
        return now.question

    def edit(lease: Lease) -> None:
        question, step = asked(lease.run), lease.journal[name]
        choice = question.choose(typed, note)
        if step.kind is StepKind.AGENT:
            for instruction in asking.instructions(question, choice):
                engine.runs.add_note(run.id, instruction)
        else:
            step.done, step.result = True, choice.model_dump()
        lease.log(f"{name}: answered {choice.key}. {choice.note}".strip())
        lease.run.move(Status.RESUMING)

    while asked(engine.runs.get(run.id)) and not change(engine, run.id, engine.runs.ticket(run.id), edit):
        time.sleep(POLL_SECONDS)


def tell(engine: Engine, run: Run, text: str) -> None:
    if run.status.final:
        raise WrongState(f"Run {run.id} has ended. `superloop retry {run.id} --note TEXT` starts a new one.")
    _add_note(engine, run, text)


def _amend(lease: Lease, options: dict[str, Any], now: float) -> None:
    run, before = lease.run, lease.run.settings
    run.settings = amended(before, options)
    run.work.may_lose = amended(run.with_settings(may_edit=run.work.may_lose).settings, options).may_edit
    run.spending.max_calls = run.settings.max_calls or run.spending.max_calls
    if options.get("deadline"):
        run.spending.deadline_at = None
        run.set_deadline(given=now, started=run.started_at and now)
    if (run.settings.setup, run.settings.copy_globs) != (before.setup, before.copy_globs):
        # A check that failed only for want of this setup proves nothing by passing now.
        # In place, the start cannot be measured again. The results stay, for the steps to compare with.
        redone = {StepKind.PREPARE} if before.in_place else {StepKind.PREPARE, StepKind.BASELINE}
        for step in lease.journal.values():
            if step.kind in redone:
                step.done = False
            elif step.kind is StepKind.GATE and step.name == run.job.step:
                step.reopen()
        run.job = first_job(run.settings)
    if _changes_checks(before, run.settings):
        lease.log("The checks have changed, so the start is measured again.")
        run.result.gate, run.result.hidden, run.work.checked = None, [], None
        measure_again(lease.journal)
