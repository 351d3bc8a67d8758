"""Runs a round's second half: repairs a confirmed cause, then proves and reviews the fix or undoes it."""

from dataclasses import replace
from typing import Literal

from superloop.workflow import CheckReport, Remark, Workdir
from superloop.workflows.diagnose import questions, topic_folder, trial
from superloop.workflows.diagnose.answers import COSTS, UNREVIEWED, Cost, RemedyReview, Repair, RepairReview
from superloop.workflows.diagnose.board import Cure, Hypothesis, State
from superloop.workflows.diagnose.case import Case, subject
from superloop.workflows.diagnose.roles import HARDEN, REPAIR, REVIEW_REMEDY, REVIEW_REPAIR
from superloop.workflows.diagnose.trial import Files, Reviewed, Trial

TRIES = 3
REWORKS = 2
"""The number of times that one repair may rework a faulty test. Any more are counted as tries."""
TESTABLE = "The reviewer does not agree that no command could test this, so add a regression test."


def mend(case: Case, id: str, number: int) -> Repair | None:
    """Repairs a cause and returns the approved repair. If none is approved, takes the changes back."""
    cause, name = case.board[id].confirmed, f"{case.label}.{number}"
    _begin(case, id, "repair")
    attempts: list[Reviewed] = []
    while len(attempts) - min(sum(each.decision == "rework" for each in attempts), REWORKS) < TRIES:
        repair = _call(case, "repair", attempts)
        again = f" (attempt {len(attempts) + 1})" if attempts else ""
        attempts.append(latest := _review(case, _try(case, repair, case.passed_before), name, again))
        if latest.decision == "approve":
            if not _cost_is_accepted(case, latest, cause.costs):
                roll_back(case, "fix deferred", [("Why", "It was approved, but costs more than foreseen.")])
                return None
            _keep(case, latest, "mitigated" if cause.outside else "fixed")
            if cause.bad_data and not case.flow.settings.in_place:  # there it could not be taken back
                _harden(case, id, name, latest)
            return repair
        case.board = case.board.updated(breakages=case.board.breakages + bool(latest.trial.broke))
        case.save("fix", f"{name} repair sent back")
    lessons = [
        (f"Attempt {n}", " ".join([*each.issues[:1], each.review.digest]))
        for n, each in enumerate(attempts, 1)
    ]
    roll_back(case, "fix failed", lessons, failed=True)
    return None


def roll_back(case: Case, result: str, facts: list[tuple[str, str]], *, failed: bool = False) -> None:
    """Saves the repair in progress as a patch, and restores the source. The record and its probes stay."""
    start, file = case.board.in_repair.commit, case.path(f"probes/failed-fixes/{case.label}.patch")

    def archive(workdir: Workdir) -> str:
        changed = topic_folder.changed_source(workdir, start)
        if not changed:
            return "It was not changed."
        workdir.write(workdir.folder / file, workdir.patch_since(start, changed))
        fate = "Restored" if workdir.put_back(start, changed) else "NOT restored, because the run is in place"
        return f"{fate}. The change is saved as {file.removeprefix(f'{case.folder}/')}."

    kind, what = ("fix-failed", "roll back") if failed else ("fix", "set aside")
    source = case.flow.act(case.step("roll-back"), str, archive, subject(kind, f"{case.label} {what}"))
    case.board = case.board.fix_failed() if failed else case.board.updated(repairing=None)
    case.conclude("fix-failed" if failed else "board", result, [*facts, ("Source", source)])


def unfinished(case: Case) -> str | None:
    """Takes back a repair that an earlier run left unreviewed. Returns the hypothesis that is owed one."""
    if (repairing := case.board.repairing) is None:
        return None
    facts = [("Why", "Its run ended before the repair was approved.")]
    if case.inherited:
        roll_back(case, "repair unfinished", facts)
    else:  # the user's own files hold it by now
        case.board = case.board.updated(repairing=None)
        case.log(f"{case.label} repair unfinished", [*facts, ("Source", "Left as it was found.")])
    return None if case.board[repairing.hypothesis].state is State.FIXED else repairing.hypothesis


def review_again(case: Case, cure: Cure, gate: CheckReport) -> RepairReview:
    """Has the source reviewed again, since an earlier run approved it or an agent wrote after that."""
    base = case.flow.base
    changed = case.flow.act(
        case.step("files"), list[str], lambda workdir: topic_folder.changed_source(workdir, base)
    )
    repair = Repair(
        digest=cure.digest, account="", regression=cure.regression, test_files=[], fix_files=changed
    )
    return _call_reviewer(
        case, case.board[cure.hypothesis], Trial(repair, changed, success=gate), base, "cure"
    )


def _begin(case: Case, id: str, what: str) -> None:
    case.board = case.board.under_repair(id, case.flow.commit)
    case.save("board", f"{case.label} {what} begins")


def _call(case: Case, kind: str, attempts: list[Reviewed]) -> Repair:
    proofs = case.path(f"proofs/{case.label}")
    role = case.writing(
        HARDEN if kind == "harden" else REPAIR,
        "fix",
        kind,
        lambda file: topic_folder.is_source(file) or topic_folder.inside(file, proofs),
    )
    hypothesis = case.board[case.board.in_repair.hypothesis]
    return case.call(kind, role, hypothesis=hypothesis, attempts=attempts, documents=trial.DOCUMENTS)


def _try(case: Case, repair: Repair, must_pass: set[str]) -> Trial:
    """Runs the tests that prove a repair, and stops at the first that goes wrong."""
    board, files = case.board, _files(case, repair)
    if board.untestable and not repair.regression:
        so_far = Trial(repair, files.changed, trial.flaw_in_remedy(files))
    else:
        so_far = _try_regression(case, repair, files)
    if so_far.refuted:
        return so_far
    so_far = replace(so_far, must_pass=frozenset(must_pass))
    if board.suite:
        suite = case.flow.gate(case.step("suite"), board.suite, reviewed=True, final=False)
        so_far = replace(so_far, suite=suite)
    return so_far if so_far.refuted else replace(so_far, success=case.verify("success", repair.regression))


def _try_regression(case: Case, repair: Repair, files: Files) -> Trial:
    """Runs the regression test without the fix, and then with it and the earlier ones."""
    flow, board, start, test = case.flow, case.board, case.board.in_repair.commit, repair.regression
    if flaw := trial.flaw_in(repair, files):
        return Trial(repair, files.changed, flaw)
    overlay = trial.without_fix(repair, files)
    before = flow.baseline(
        case.step("before"), [test], at=start, overlay=overlay, repeats=board.repeats, flaky_counts=True
    )
    if flaw := trial.flaw_before(before):
        return Trial(repair, files.changed, flaw, before)
    after = flow.run(case.step("after"), [*dict.fromkeys([test, *board.regressions])], repeats=board.repeats)
    return Trial(repair, files.changed, before=before, after=after)


def _files(case: Case, repair: Repair) -> Files:
    start, now = case.board.in_repair.commit, case.flow.commit

    def look(workdir: Workdir) -> Files:
        changed = topic_folder.changed_source(workdir, start)
        tests = trial.named(repair.test_files) & {
            file for file in workdir.files_at(now) if topic_folder.is_source(file)
        }
        return Files(
            changed=changed, added=sorted({*changed} - {*workdir.files_at(start)}), tests=sorted(tests)
        )

    return case.flow.act(case.step("files"), Files, look)


def _review(case: Case, tried: Trial, name: str, remark: str, *, hardens: Reviewed | None = None) -> Reviewed:
    """Has a repair reviewed, unless it cannot be kept anyway. `hardens` is the fix that it is added to."""
    repair, hypothesis = tried.repair, case.board[case.board.in_repair.hypothesis]
    undoes_cure = hardens and hardens.solves and not tried.verified
    if (tried.refuted or undoes_cure) and not case.always_reviews:
        review = RepairReview(decision="reject", digest=UNREVIEWED, issues=[], costs=[], solves_symptom=False)
    else:
        start = case.board.in_repair.commit
        review = _call_reviewer(case, hypothesis, tried, start, "hardening" if hardens else "repair")
    if isinstance(review, RemedyReview) and not review.untestable:
        tried = replace(tried, flaw=TESTABLE)
    done = Reviewed(tried, review)
    facts = [("Digest", repair.digest), ("Fix", ", ".join(repair.fix_files))]
    facts += [("Test", ", ".join(repair.test_files))]
    case.verdict(
        f"{name} repair{remark}", facts, {"Regression": repair.regression, "Account": repair.account}
    )
    facts = [("Decision", done.decision), ("Digest", review.digest), ("Costs", ", ".join(review.costs))]
    case.verdict(f"{name} repair-review{remark}", [*facts, *(("Issue", i) for i in done.issues)], tried.runs)
    return done


def _call_reviewer(
    case: Case, hypothesis: Hypothesis, tried: Trial, since: str, of: Literal["repair", "hardening", "cure"]
) -> RepairReview:
    inputs = {"hypothesis": hypothesis, "trial": tried, "since": since, "of": of}
    if case.board.untestable and not tried.repair.regression:
        return case.call("repair-review", REVIEW_REMEDY, **inputs)
    return case.call("repair-review", REVIEW_REPAIR, **inputs)


def _cost_is_accepted(case: Case, done: Reviewed, agreed: list[Cost]) -> bool:
    """Tells whether to keep a fix, and asks the user if it turned out costlier than was proposed."""
    if costs := [cost for cost in done.review.costs if cost not in agreed]:
        case.save("fix", f"{case.label} repair waits for the user")
        question = questions.overrun(case.board[case.board.in_repair.hypothesis], done.trial.repair, costs)
        return case.ask("cost", question).key == "keep"
    return True


def _keep(case: Case, done: Reviewed, result: str) -> None:
    repair = done.trial.repair
    case.board = case.board.fixed(repair, solves=done.solves)
    case.flow.remark(Remark.ASSUMPTION, *repair.assumptions)
    case.flow.remark(Remark.SUGGESTION, *done.review.issues)
    case.flow.remark(Remark.RISK, *(f"The fix means {COSTS[cost]}." for cost in done.review.costs))
    facts = [("Change", repair.digest), ("Reviewer", done.review.digest)]
    criterion = "not met yet"
    if done.trial.verified:
        criterion = "met" if done.solves else "not met, says the reviewer"
    case.conclude("fix", result, [*facts, ("Success criterion", criterion)])


def _harden(case: Case, id: str, name: str, fix: Reviewed) -> None:
    """Asks once for more layers of validation, which are kept only if cheap and proved like any repair."""
    _begin(case, id, "hardening")
    repair = _call(case, "harden", [])
    if not repair.regression:
        roll_back(case, "not hardened", [("Why", "The diagnostician saw no need for more validation.")])
        return
    assert fix.trial.success
    passing = {result.command for result in fix.trial.success.results if result.passed}
    done = _review(case, _try(case, repair, passing), name, " (hardening)", hardens=fix)
    if done.decision != "approve" or done.review.costs or (fix.solves and not done.solves):
        roll_back(case, "not hardened", [("Why", " ".join([*done.issues[:1], done.review.digest]))])
    else:
        _keep(case, done, "hardened")
