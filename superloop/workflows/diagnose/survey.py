"""Builds and updates the hypothesis board: the diagnostician triages, the orchestrator frames and ranks."""

import re
from typing import TypeVar

from superloop.workflow import CheckReport, Role
from superloop.workflows.diagnose import markdown
from superloop.workflows.diagnose.answers import A_COMMAND, Ranking, Triage
from superloop.workflows.diagnose.board import Refused
from superloop.workflows.diagnose.case import Case
from superloop.workflows.diagnose.roles import FRAME, RERANK, TRIAGE

R = TypeVar("R", bound=Ranking)
MOST_VERDICTS = 3
NO_CONCERN = re.compile(r"\W*(no|none|n/a|null|empty|no concerns?|not applicable)?\W*", re.IGNORECASE)
"""Anything else in `architecture` stops the run to ask the user."""


def survey(case: Case, *, afresh: bool) -> None:
    """Triages and ranks. Unless it starts `afresh`, the success criterion can only get stricter."""
    _triage(case, afresh)
    if not afresh:
        rerank(case)
        return
    framing = _consult(case, "frame", FRAME)
    case.board = case.board.updated(symptom=framing.symptom, criterion=framing.criterion)
    case.log(
        f"{case.round} framing", [("Symptom", framing.symptom), ("Success criterion", framing.criterion)]
    )
    _rank(case, framing)


def rerank(case: Case, *, widen: bool = False) -> None:
    _rank(case, _consult(case, "rerank", RERANK, widen=widen))


def _consult(case: Case, kind: str, role: Role[R], **inputs: object) -> R:
    """Calls the orchestrator. If it asks to read verdicts first, it is called once more, with those."""
    answer = case.call(kind, role, verdicts={}, **inputs)
    if not answer.read_first:
        return answer
    return case.call(kind, role, verdicts=case.read_verdicts(answer.read_first[:MOST_VERDICTS]), **inputs)


def _rank(case: Case, ranking: Ranking) -> None:
    before = case.board
    if case.flow.version >= 2 and NO_CONCERN.fullmatch(ranking.architecture):
        ranking = ranking.model_copy(update={"architecture": ""})
    try:
        case.board = before.ranked(ranking)
    except Refused as refusal:
        case.flow.strike(case.last_step, str(refusal))
    if not before.hypotheses and not case.board.pending:
        case.flow.strike(case.last_step, "A new board needs at least one pending hypothesis.")
    insight = [("Insight", ranking.insight), ("Architecture", case.board.concern)]
    case.log(f"{case.round} board", [*insight, *markdown.changes(before, case.board)])
    order = ", ".join(each.id for each in case.board.pending) or "nothing is pending"
    case.save("board", f"{case.round} ranking: {order}")


def _triage(case: Case, afresh: bool) -> None:
    flow, checks = case.flow, case.board.checks
    before = flow.baseline(
        case.step("baseline"), checks, repeats=case.options.repeats or 1, flaky_counts=True
    )
    case.board = case.board.updated(triages=case.board.triages + 1, current=None)
    case.user_can_test |= bool(before.failed)
    needs_commands = case.user_can_test or not (afresh or case.board.untestable)
    triage = case.triage = case.call(
        "triage", case.probing(TRIAGE), before=before, afresh=afresh, needs_commands=needs_commands
    )

    old_commands, old_repeats = ([], 1) if afresh else (case.board.commands, case.board.repeats)
    commands = [c for c in dict.fromkeys([*old_commands, *triage.success_commands]) if c not in checks]
    repeats = case.options.repeats or max(old_repeats, triage.repeats)
    _try_suite(case, triage)
    proposed = flow.baseline(
        case.step("symptom"), commands, at=flow.commit, repeats=repeats, flaky_counts=True
    )
    for result in proposed.results:
        if result.missing and result.command not in old_commands:
            flow.strike(case.last_step, f"`{result.command}` cannot run. {A_COMMAND}\n\n{result.output}")
    passed = [result.command for result in before.results if result.passed]
    # One pass of a flaky check may have been luck.
    lucky = passed if repeats > (case.options.repeats or 1) else []
    again = flow.baseline(case.step("baseline"), lucky, repeats=repeats, flaky_counts=True)

    failed = [*before.failed, *again.failed, *proposed.failed]
    case.passed_before = set(passed) - {result.command for result in again.failed}
    case.user_can_test |= bool(again.failed)
    untestable = triage.untestable and not (needs_commands or case.user_can_test or commands)
    if untestable:  # however rare the problem is, repeating a command says nothing of it
        repeats = case.options.repeats or 1
    if untestable != case.board.untestable:  # an earlier cure was held to the other standard
        case.board = case.board.updated(untestable=untestable, cure=None)
    language = flow.settings.language or case.board.language or triage.language
    case.board = case.board.updated(
        commands=commands, repeats=repeats, suite=triage.suite_commands, language=language
    )
    _log_triage(case, triage, CheckReport(commit=flow.commit, results=failed))


def _try_suite(case: Case, triage: Triage) -> None:
    """Requires the proposed suite to pass now, since an exit code cannot tell new failures from old ones."""
    if triage.suite_commands:
        suite = case.flow.run(case.step("suite"), triage.suite_commands)
        if not suite.passed:
            why = "Each of `suite_commands` must pass now, so leave out the tests that fail."
            case.flow.strike(case.last_step, f"{why} {suite.complaint}")


def _log_triage(case: Case, triage: Triage, failing: CheckReport) -> None:
    seen = "; ".join(result.summary for result in failing.results) or "no command shows the symptom"
    facts = [("Digest", markdown.digest(triage.digest)), ("superloop saw", seen)]
    facts += [("Lead", markdown.digest(lead)) for lead in triage.leads]
    blocks = {
        "Error": triage.error,
        "Reproduction": triage.reproduction,
        "Recent changes": triage.recent_changes,
        "Suite": "\n".join(triage.suite_commands),
        "Run by superloop": markdown.ran(failing),
    }
    case.verdict("triage", facts, blocks)
    case.log(f"{case.round} triage (observations, not reviewed)", [*facts, case.evidence])
