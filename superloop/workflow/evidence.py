"""Grades the evidence that lets a run complete: passed checks, an approval, or a person's acceptance."""

from collections.abc import Sequence
from itertools import pairwise

from superloop.model.checks import CheckReport
from superloop.model.journal import Step, StepKind
from superloop.model.judging import failed_for_sure
from superloop.model.question import Choice
from superloop.model.settings import Settings
from superloop.model.status import Evidence
from superloop.workflow.audit import AUDITOR
from superloop.workflow.built_in import built_in
from superloop.workflow.requests import Adopt, AskAgent, AskPerson, Merge, Request, RunCommands
from superloop.workflow.role import parse_result

Trace = Sequence[tuple[Request, Step]]
"""The finished steps that a replay went through, in order, each with its request."""


def evidence_of(
    trace: Trace, settings: Settings, base: str, commit: str, carried: Evidence | None = None
) -> Evidence | None:
    """Returns the strongest evidence that holds for `commit`, or None if the run may not complete.

    `carried` is the evidence of the work that an update has merged. It holds if no agent has written since.
    """
    gate = _passed_gate(trace, settings, commit) if carried else None
    if gate and not gate.guarded and _since_last_write(trace, settings) == trace:
        return Evidence.NO_REGRESSION if gate.unchanged else carried
    if adopted := adopted_evidence(trace, commit):
        if adopted is Evidence.ACCEPTED:
            return adopted
        gate = _passed_gate(trace, settings, commit)
        return adopted if gate and not (gate.guarded and gate.guarded.protected) else None
    own = _own_evidence(trace, settings, base, commit)
    return own and max(own, carried or own, key=list(Evidence).index)


def what_is_lacking(trace: Trace, settings: Settings, commit: str) -> str:
    """Says why `evidence_of` has found none."""
    if not (gate := _passed_gate(trace, settings, commit)):
        return "The last `gate` must run on that commit, include all of the user's checks, and pass."
    if gate.guarded:
        return "Guarded files have changed, and no reviewer has approved since."
    return "None of the user's checks failed in a `baseline`, and no role has approved since the last change."


def adopted_evidence(trace: Trace, commit: str) -> Evidence | None:
    """Returns the evidence of the candidate whose work `commit` is, if it is exactly that."""
    for request, step in reversed(trace):
        if isinstance(request, Adopt) and step.commit == commit and step.result:
            return Evidence(str(step.result))
    return None


def _own_evidence(trace: Trace, settings: Settings, base: str, commit: str) -> Evidence | None:
    recent = _since_last_write(trace, settings)
    if (gate := _passed_gate(trace, settings, commit)) and not awaits_audit(trace, settings, gate):
        # With the same files as at the start, a check that has turned green is flaky.
        is_unchanged = gate.unchanged or commit == base
        failed_before = set() if is_unchanged else _failed_before(trace, settings, base)
        if evidence := _grade(gate, failed_before, settings, approved=_is_approved(recent)):
            return evidence
    return Evidence.ACCEPTED if _is_accepted(recent) else None


def awaits_audit(trace: Trace, settings: Settings, gate: CheckReport) -> bool:
    """Returns True if the run asks for an audit, and its latest change has not passed one."""
    if not settings.audit or gate.unchanged:
        return False
    for request, step in reversed(_since_last_write(trace, settings)):
        if isinstance(request, AskAgent) and request.role is AUDITOR:
            return bool(parse_result(AUDITOR.answer, step.result).findings)
    return True


def _grade(
    gate: CheckReport, failed_before: set[str], settings: Settings, *, approved: bool
) -> Evidence | None:
    mended = failed_before.intersection(result.command for result in gate.results if not result.is_still_red)
    if gate.guarded:
        if gate.guarded.protected or not approved:
            return None
        # Guarded files changed. A check counts only if it passes without that change, as the user's must.
        if not gate.guarded.users_checks_hold:
            mended = set()
        mended -= {*(gate.guarded.needed_by or mended.difference(settings.check))}
    if mended.intersection(settings.check):
        return Evidence.CHECKED
    if approved:
        return Evidence.SELF_CHECKED if mended else Evidence.REVIEWED
    return Evidence.NO_REGRESSION if settings.trust_checks and settings.check else None


def _passed_gate(trace: Trace, settings: Settings, commit: str) -> CheckReport | None:
    """Returns the last gate's report, if it ran every check on `commit` and they all passed."""
    for request, step in reversed(trace):
        if isinstance(request, RunCommands) and step.kind is StepKind.GATE:
            report = CheckReport.model_validate(step.result)
            ran = {result.command for result in report.results}
            is_whole = ran.issuperset([*settings.check, *request.commands])
            is_whole = is_whole and (report.hidden_passed or not settings.hidden_check)
            return report if report.passed and is_whole and report.commit == commit else None
    return None


def _failed_before(trace: Trace, settings: Settings, base: str) -> set[str]:
    """Returns the commands that failed before the work. A user's check must fail on the unmodified base."""
    failed: set[str] = set()
    for request, step in trace:
        if isinstance(request, RunCommands) and step.kind is StepKind.BASELINE and not request.tolerant:
            results = CheckReport.model_validate(step.result).results
            commands = {result.command for result in results if failed_for_sure(result)}
            is_untouched = request.at == base and not request.overlay
            failed |= commands if is_untouched else commands.difference(settings.check)
    return failed


def _since_last_write(trace: Trace, settings: Settings) -> Trace:
    """Returns the steps after the last that brought work, since a verdict says nothing of that.

    What a built-in workflow commits by itself is only its records.
    """
    writes = [n for n, (request, _) in enumerate(trace, 1) if _brings_work(request)]
    if settings.workflow not in built_in():
        commits = [(n, step.commit) for n, (_, step) in enumerate(trace, 1) if step.commit]
        writes += [n for (_, before), (n, after) in pairwise(commits) if after != before]
    return trace[max(writes, default=0) :]


def _brings_work(request: Request) -> bool:
    return isinstance(request, Adopt | Merge) or (isinstance(request, AskAgent) and request.role.writes)


def _is_approved(trace: Trace) -> bool:
    for request, step in reversed(trace):
        if isinstance(request, AskAgent) and request.role.approves:
            return request.role.approves(parse_result(request.role.answer, step.result))
    return False


def _is_accepted(trace: Trace) -> bool:
    return any(
        isinstance(request, AskPerson) and Choice.model_validate(step.result).key == request.accepts
        for request, step in trace
    )
