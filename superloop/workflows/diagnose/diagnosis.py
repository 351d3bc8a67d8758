"""Runs a round's first half: tests a hypothesis with a probe command, and has the result reviewed."""

from superloop.workflow import CheckReport
from superloop.workflow.unstable import listing
from superloop.workflows.diagnose import markdown
from superloop.workflows.diagnose.answers import A_COMMAND, UNREVIEWED, Diagnosis, DiagnosticReview
from superloop.workflows.diagnose.case import Case
from superloop.workflows.diagnose.roles import DIAGNOSE, REVIEW_ARGUMENT, REVIEW_DIAGNOSIS

ATTEMPTS = 3
EXIT_CODES = {"true": 0, "false": 1}
TESTABLE = "The reviewer does not agree that no command could test this, so write a probe."


def test(case: Case, id: str) -> int:
    """Tests a hypothesis, and returns the last diagnosis's number. Reworking a probe keeps the number."""
    number, attempt, last = 1, 1, None
    for left in reversed(range(ATTEMPTS)):
        diagnosis = case.call("diagnostic", case.probing(DIAGNOSE), hypothesis=case.board[id], last=last)
        strayed = case.flow.strayed(case.last_step)
        rerun = _run_probe(case, diagnosis)
        review = _review(case, id, diagnosis, rerun, strayed, last)
        _verdicts(case, f"{case.label}.{number}", attempt, diagnosis, strayed, rerun, review)
        if review.decision == "approve":
            case.board = case.board.diagnosed(id, diagnosis, review)
            result = "confirmed" if case.board[id].cause else case.board[id].state
            case.conclude("diag", result, [("Learned", diagnosis.digest), ("Reviewer", review.digest)])
            return number
        if left:
            case.save("diag", f"{case.label}.{number} sent back")
            number, attempt = (number + 1, 1) if review.decision == "rediagnose" else (number, attempt + 1)
            last = {"diagnosis": diagnosis, "review": review, "rerun": markdown.ran(rerun)}
    case.board = case.board.undiagnosed(id)
    case.conclude(
        "diag", "undecidable", [("Why", f"None of {ATTEMPTS} diagnoses was approved, so none is logged.")]
    )
    return number


def flaw_in(diagnosis: Diagnosis, rerun: CheckReport | None) -> str:
    """Says why the engine's run of the probe does not support the verdict. A crash confirms nothing."""
    if diagnosis.verdict == "undecidable":
        return ""
    if rerun is None:
        return "A verdict of true or false needs a probe that superloop can run."
    if rerun.objections:
        return " ".join(rerun.objections)
    result, wanted = rerun.results[0], EXIT_CODES[diagnosis.verdict]
    if result.exit_code != wanted or result.missing:
        return f"A verdict of {diagnosis.verdict} needs a probe that exits {wanted}, but {result.summary}."
    return ""


def overruled(review: DiagnosticReview, flaw: str) -> DiagnosticReview:
    """Adds a flaw to the review's issues, and turns an approval into `rework`. Without one, does nothing."""
    if not flaw:
        return review
    decision = "rework" if review.decision == "approve" else review.decision
    return review.model_copy(update={"decision": decision, "issues": [f"superloop: {flaw}", *review.issues]})


def _run_probe(case: Case, diagnosis: Diagnosis) -> CheckReport | None:
    """Runs the probe. If it is no command, the answer is struck and no attempt is counted."""
    if not diagnosis.probe:
        return None
    rerun = case.flow.run(case.step("probe"), [diagnosis.probe])
    for result in rerun.results:
        if result.missing and diagnosis.verdict != "undecidable" and not case.always_reviews:
            case.flow.strike(case.last_step, f"`probe` cannot run. {A_COMMAND}\n\n{result.output}")
    return rerun


def _review(
    case: Case, id: str, diagnosis: Diagnosis, rerun: CheckReport | None, strayed: list[str], last: object
) -> DiagnosticReview:
    """Has a diagnosis reviewed, unless the run of its probe has refuted it."""
    claim = {"hypothesis": case.board[id], "diagnosis": diagnosis, "strayed": strayed, "last": last}
    if case.board.untestable and not diagnosis.probe:
        argued = case.call("diagnostic-review", REVIEW_ARGUMENT, **claim)
        return overruled(argued, "" if argued.untestable else TESTABLE)
    flaw = flaw_in(diagnosis, rerun)
    if flaw and not case.always_reviews:
        return overruled(_unreviewed(case, strayed), flaw)
    review = case.call("diagnostic-review", REVIEW_DIAGNOSIS, rerun=markdown.ran(rerun), flaw=flaw, **claim)
    return overruled(review, flaw)


def _unreviewed(case: Case, strayed: list[str]) -> DiagnosticReview:
    """Stands in for the review of a diagnosis that goes back whatever a reviewer would say."""
    fate = "Put that back." if case.flow.settings.in_place else "That was undone before the probe was run."
    issues = [f"superloop: It changed {listing(strayed)}, which it may not. {fate}"] if strayed else []
    return DiagnosticReview(decision="rework", digest=UNREVIEWED, issues=issues, costs=[], bad_data=False)


def _verdicts(
    case: Case,
    name: str,
    attempt: int,
    diagnosis: Diagnosis,
    strayed: list[str],
    rerun: CheckReport | None,
    review: DiagnosticReview,
) -> None:
    again = f" (attempt {attempt})" if attempt > 1 else ""
    facts = [("Verdict", diagnosis.verdict), ("Digest", diagnosis.digest), ("Proposed fix", diagnosis.fix)]
    facts += [("Costs", ", ".join(diagnosis.costs)), ("Changed out of scope", listing(strayed))]
    case.verdict(
        f"{name} diagnostic{again}", facts, {"Probe": diagnosis.probe, "Evidence": diagnosis.evidence}
    )
    facts = [("Decision", review.decision), ("Digest", review.digest), ("Costs", ", ".join(review.costs))]
    facts += [("Issue", issue) for issue in review.issues]
    case.verdict(f"{name} diagnostic-review{again}", facts, {"Run by superloop": markdown.ran(rerun)})
