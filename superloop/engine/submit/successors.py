"""Drafts the runs that take an ended run's place: a retry, a revision or an update."""

from dataclasses import replace
from typing import Any

from superloop.config.caller import Caller
from superloop.config.load import amended
from superloop.engine.control import deliveries
from superloop.engine.control.recheck import Accepted, accepted_in
from superloop.engine.engine import Engine
from superloop.engine.submit.draft import Draft
from superloop.engine.submit.drafter import require_valid_checks
from superloop.engine.submit.takeover import draft_successor
from superloop.model.agent import Agent
from superloop.model.delivery import DeliveryState
from superloop.model.errors import BadInput, WrongState
from superloop.model.rounds import Round, RoundKind
from superloop.model.run import Run
from superloop.model.settings import Settings, valid_note
from superloop.model.status import Evidence
from superloop.model.text import one_line
from superloop.store.runs import only_readable
from superloop.workflow import registry
from superloop.workflow.rounds import REVIEWER, REVISER
from superloop.workspace import candidate, published
from superloop.workspace.commits import Commits
from superloop.workspace.target import StartPoint
from superloop.workspace.workspace import git_for

MAX_FEEDBACK_BYTES = 100_000


def draft_retry(engine: Engine, old: Run, note: str | None, caller: Caller, options: dict[str, Any]) -> Draft:
    """Drafts a retry, which starts from the old run's work and is measured from that run's start."""
    if old.update and not old.is_done:
        draft = draft_update(engine, old, caller)
        draft = replace(draft, settings=amended(draft.settings, options))
    else:
        draft = draft_successor(engine, old, caller, amended(old.settings, options))
        if not old.is_done:
            draft = replace(draft, round=old.round, handover=engine.display(old).handover or old.handover)
    if len(draft.needs) < len(old.needs) and not draft.round:
        raise WrongState(
            f"A run that {old.id} needs has been cleaned away. Use `superloop revise`, or start anew."
        )
    require_valid_checks(draft.settings, caller.path)
    return replace(draft, notes=[*draft.notes, *([valid_note(note)] if note else [])])


def draft_revision(
    engine: Engine, old: Run, feedback: str, caller: Caller, checks: list[str], head: str | None = None
) -> Draft:
    """Drafts a revision that acts on `feedback`. `checks` are added to the old run's."""
    if not feedback.strip() or len(feedback.encode(errors="replace")) > MAX_FEEDBACK_BYTES:
        raise BadInput("The feedback must hold some text, and at most 100 KB.")
    old = _before_failed_updates(engine, old)
    waived = _failed_checks(old) if old.result.evidence is Evidence.ACCEPTED else set()
    kept = [check for check in old.settings.check if check not in waived]
    settings = amended(old.settings, {"check": checks})
    every = [*dict.fromkeys([*kept, *(settings.check if checks else [])])]
    must_pass = settings.must_pass if {*old.settings.check} <= {*every} else []
    settings = settings.model_copy(update={"check": every, "must_pass": must_pass})
    require_valid_checks(settings, caller.path)
    draft = draft_successor(engine, old, caller, settings, head)
    if not (old.work.changed or old.result.answer):
        raise WrongState(f"Run {old.id} left nothing to revise. `superloop retry {old.id}` starts again.")
    if not head and _is_merged(engine, old):
        draft = replace(draft, start=_base_now(old), inherited=None, first_origin=None, needs=[], clashes=[])
    round = Round(kind=RoundKind.REVISION, feedback=feedback.strip(), **_inherited_fields(engine, old))
    return replace(draft, round=round, agents=_agents_of_rounds(old), warnings=_unchecked(old, settings))


def draft_round(
    engine: Engine, old: Run, caller: Caller, feedback: str | None, head: str, base: str
) -> Draft:
    """Drafts a revision or, with no feedback, an update, from the commits that a pull request has."""
    if feedback is None:
        return draft_update(engine, old, caller, head, base)
    return replace(
        draft_revision(engine, old, feedback, caller, [], head), start=StartPoint(old.target, base)
    )


def draft_update(
    engine: Engine, old: Run, caller: Caller, head: str | None = None, base: str | None = None
) -> Draft:
    """Drafts an update. It starts from the base branch as it is now, and first merges the old run's work."""
    old = _before_failed_updates(engine, old)
    draft = draft_successor(engine, old, caller, old.settings, head)
    if not old.is_done:
        raise WrongState(f"Run {old.id} is {old.status}. Only a COMPLETED or accepted run is updated.")
    if not (draft.inherited and old.target.branch):
        lack = "did not start from a branch" if draft.inherited else "has no branch with any work"
        raise BadInput(f"Run {old.id} {lack}, so there is nothing to update.")
    start = StartPoint(old.target, base) if base else _base_now(old)
    with published.mirror(old.target, git_for(old)) as git:
        lineage, tip = engine.runs.with_forerunners(old), draft.inherited
        reverted = candidate.base_of_reverted_work(git, lineage, tip, start.commit)
        landed = reverted or candidate.last_landed(git, lineage, tip, start.commit)
        accepted = accepted_in(old, Commits(git), tip)
    others = [run for run in only_readable(engine.runs.many(old.clashes)) if run.target == old.target]
    round = Round(
        kind=RoundKind.UPDATE,
        evidence=old.result.evidence,
        old_base=landed or old.work.base,
        old_tip=draft.inherited,
        reapplies=reverted is not None,
        their_checks=[check for run in others for check in run.checks if check not in run.suites],
        **_inherited_fields(engine, old, *others),
    )
    newest = only_readable(engine.runs.many([*map(engine.runs.latest_try, draft.needs)]))
    needs = [need.id for need in newest if not _is_merged(engine, need)]
    settings = _with_what_was_accepted(old, accepted)
    hidden = [*settings.hidden_check, *(check for run in others for check in run.settings.hidden_check)]
    settings = settings.model_copy(update={"hidden_check": [*dict.fromkeys(hidden)]})
    return replace(
        draft,
        start=start,
        inherited=None,
        round=round,
        needs=needs,
        notes_heard=len(draft.notes),
        warnings=_unchecked(old, settings),
        settings=settings,
        agents=_agents_of_rounds(old),
    )


def _before_failed_updates(engine: Engine, run: Run) -> Run:
    """Returns the lineage's latest run that is not a failed update, which may hold conflict markers."""
    for earlier in reversed(engine.runs.with_forerunners(run)):
        if not (earlier.update and earlier.status.final and not earlier.is_done):
            return earlier
    raise WrongState(
        f"Run {run.id} is an update that did not complete, and its forerunner has been cleaned away."
    )


def _is_merged(engine: Engine, run: Run) -> bool:
    delivery = deliveries.of_run(engine, run)
    return bool(delivery and delivery.state is DeliveryState.MERGED)


def _base_now(old: Run) -> StartPoint:
    return StartPoint(old.target, published.base_tip(old))


def _inherited_fields(engine: Engine, old: Run, *clashing: Run) -> dict[str, Any]:
    """Returns the checks, suites and account that a round takes from its forerunners.

    A run that did not complete may never have reached its forerunner's checks, so those are kept too.
    """
    checks, suites = [], [suite for run in clashing for suite in run.suites]
    for run in reversed(engine.runs.with_forerunners(old)):
        failed = _failed_checks(run)
        suites += [suite for suite in run.suites if not (run.is_done and suite in failed)]
        checks += [check for check in run.proposed_checks if check not in failed]
        if run.is_done:
            break
    account = old.round.account if old.round and old.update else old.result.answer
    checks = [check for check in dict.fromkeys(checks) if check not in suites]
    return {"checks": checks, "suites": [*dict.fromkeys(suites)], "account": account or ""}


def _failed_checks(run: Run) -> set[str]:
    return {result.command for result in run.result.gate.failed} if run.result.gate else set()


def _unchecked(old: Run, settings: Settings) -> list[str]:
    dropped = [check for check in old.settings.check if check not in settings.check]
    return [f"`{one_line(check)}` is not run, because the work was accepted without it." for check in dropped]


def _with_what_was_accepted(old: Run, accepted: Accepted) -> Settings:
    """Returns an update's settings, in which changed tests and failing checks stay accepted."""
    settings, gate = old.settings, old.result.gate
    changes: dict[str, object] = {
        "may_edit": [*dict.fromkeys([*settings.may_edit, *accepted.allowed_in(old)])]
    }
    if old.result.evidence is Evidence.ACCEPTED:
        gate = gate if gate and gate.commit == old.work.commit else None
        passed = {result.command for result in gate.results if result.passed} if gate else set()
        changes["check"] = kept = [check for check in settings.check if check in passed]
        changes["must_pass"] = settings.must_pass if kept == settings.check else []
        changes["hidden_check"] = settings.hidden_check if gate and gate.hidden_passed else []
    return settings.model_copy(update=changes)


def _agents_of_rounds(old: Run) -> dict[str, Agent]:
    """Returns a round's agents: the one that wrote the work goes on, and so does its reviewer."""
    if {REVISER.name, REVIEWER.name} <= old.agents.keys():
        return old.agents
    roles = registry.get(old.settings.workflow).roles
    writer = next(old.agents[role.name] for role in roles if role.writes)
    reviewer = next((old.agents[role.name] for role in roles if role.reviews), writer)
    return {REVISER.name: writer, REVIEWER.name: reviewer} | old.agents
