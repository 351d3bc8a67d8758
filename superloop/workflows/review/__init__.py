"""One agent builds and another scores the work, round after round, until the score is high enough."""

from superloop.engine.flow import Flow, Outcome, Workflow
from superloop.model.status import Reason
from superloop.model.view import Table
from superloop.workflows.review.roles import EXECUTOR, REVIEWER, Round

ROUNDS = 3


def review(flow: Flow) -> Outcome:
    checks, pass_score = flow.settings.check, flow.settings.pass_score
    before = flow.baseline("baseline", checks)
    rounds: list[Round] = []
    table = flow.view.tables["Rounds"] = Table(Round.HEADINGS, [])
    for n in range(1, (flow.settings.iterations or ROUNDS) + 1):
        last = rounds[-1] if rounds else None
        answer = flow.agent(f"round-{n}/execute", EXECUTOR, before=before, last=last)
        gate = flow.gate(f"round-{n}/gate", checks, reviewed=True)
        verdict = flow.agent(f"round-{n}/review", REVIEWER, answer=answer, gate=gate, rounds=rounds)
        rounds.append(now := Round(n, answer, gate, verdict))
        table.rows.append(now.row)

        if gate.passed and verdict.score >= pass_score:
            return flow.complete(gate, answer, reviewed=True)
        if last and now.repeats(last):
            why = f"Round {n} changed nothing, and got the same findings. {now.shortfall(pass_score)}"
            return flow.fail(Reason.STALEMATE, why, answer)
    why = f"No round of {len(rounds)} was approved. {rounds[-1].shortfall(pass_score)}"
    return flow.fail(Reason.NOT_APPROVED, why, rounds[-1].answer)


WORKFLOW = Workflow(review, roles=[EXECUTOR, REVIEWER], max_calls=25)
