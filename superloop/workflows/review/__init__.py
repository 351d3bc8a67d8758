"""The `review` workflow: one agent builds and another scores, in rounds, until the score is high enough."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from superloop.workflow import Flow, Outcome, ProjectTests, Remark, Workflow
from superloop.workflow.unstable import AT_LEAST, Options, Table
from superloop.workflows.review.roles import EXECUTOR, REVIEWER, Round, VerdictWithTests

ROUNDS = 3
NOT_APPROVED, STALEMATE = "not_approved", "stalemate"


class ReviewOptions(Options, frozen=True):
    pass_score: Annotated[int, AT_LEAST] = Field(default=9, ge=1, le=10)


def review(flow: Flow) -> Outcome:
    checks, pass_score = flow.settings.check, ReviewOptions.of(flow.settings).pass_score
    reviewer = replace(REVIEWER, approves=lambda verdict: verdict.score >= pass_score)
    test_finder = replace(reviewer, answer=VerdictWithTests)
    before = flow.baseline("baseline", checks)
    rounds: list[Round] = []
    tests = ProjectTests()
    table = flow.view.display.tables["Rounds"] = Table(headings=Round.HEADINGS)
    for n in range(1, (flow.settings.iterations or ROUNDS) + 1):
        last = rounds[-1] if rounds else None
        answer = flow.agent(f"round-{n}/execute", EXECUTOR, before=before, last=last, suite=tests.commands)
        gate = flow.gate(f"round-{n}/gate", [*checks, *tests.commands], reviewed=True)
        wants_tests = not (checks or tests.tried or gate.unchanged)
        role = test_finder if wants_tests else reviewer
        shown = {"answer": answer, "rounds": rounds}
        verdict = flow.agent(f"round-{n}/review", role, **shown, gate=gate, wants_tests=wants_tests)
        if isinstance(verdict, VerdictWithTests):
            tests = flow.suite(f"round-{n}/suite", verdict.test_commands)
        if wants_tests and tests.commands:
            gate = flow.gate(f"round-{n}/suite-gate", tests.commands, reviewed=True)
            if gate.guarded and verdict.score >= pass_score:  # the reviewer has not been shown that yet
                verdict = flow.agent(
                    f"round-{n}/review-again", reviewer, **shown, gate=gate, wants_tests=False
                )
        rounds.append(now := Round(n, answer, gate, verdict))
        table.rows.append(now.row)
        flow.announce(now.headline(pass_score))

        if gate.passed and verdict.score >= pass_score:
            flow.remark(Remark.SUGGESTION, *verdict.issues, *verdict.suggestions)
            if wants_tests and not (tests.tried or gate.hidden_passed):
                flow.remark(
                    Remark.UNCHECKED, "No test was run: you gave no check, and the reviewer named none."
                )
            return flow.complete(answer)
        if last and now.repeats(last):
            why = f"Round {n} changed nothing, and got the same findings. {now.shortfall(pass_score)}"
            return flow.fail(STALEMATE, why, answer)
    why = f"No round of {len(rounds)} was approved. {rounds[-1].shortfall(pass_score)}"
    return flow.fail(NOT_APPROVED, why, rounds[-1].answer)


WORKFLOW = Workflow(
    review,
    roles=[EXECUTOR, REVIEWER],
    options=ReviewOptions,
    reasons=[NOT_APPROVED, STALEMATE],
    default_iterations=lambda settings: ROUNDS,
)
