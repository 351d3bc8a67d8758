"""The `diagnose` workflow: finds an unknown cause by testing one hypothesis a round, and proves its fix."""

from superloop.workflow import Evidence, Flow, Outcome, Remark, Workflow
from superloop.workflow.unstable import one_line
from superloop.workflows.diagnose import diagnosis, questions, repair
from superloop.workflows.diagnose.case import Case
from superloop.workflows.diagnose.markdown import digest
from superloop.workflows.diagnose.options import DiagnoseOptions, on_start
from superloop.workflows.diagnose.roles import EVERY_ROLE
from superloop.workflows.diagnose.survey import rerank, survey

ROUNDS = 10
UNSOLVED = "unsolved"


def diagnose(flow: Flow) -> Outcome:
    case, rounds = Case(flow), flow.settings.iterations or ROUNDS
    owed = repair.unfinished(case)
    survey(case, afresh=not case.board.hypotheses)
    if outcome := solved(case):  # an earlier run had the cure, and ended before its gate passed
        return outcome
    for _ in range(rounds):
        chosen, owed = owed or choose(case), None
        if chosen is None:
            return unsolved(case, "The user stopped it.")
        if outcome := run_round(case, chosen):
            return outcome
        rerank(case)
    return unsolved(case, f"Its rounds are used up (--iterations {rounds}).")


def choose(case: Case) -> str | None:
    """Returns the next round's hypothesis, or None if the user stops. Only a briefing can go unanswered."""
    while True:
        board = case.board
        if board.design_warnings:
            choice = case.ask("architecture", questions.architecture(board))
            case.board = board.without_design_warnings()
        elif not board.pending:
            choice = case.ask("empty-board", questions.empty_board(board))
        elif case.waits:
            choice = case.ask("briefing", questions.briefing(board))
        else:
            for line in filter(None, questions.briefing(board).text.splitlines()):
                case.flow.announce(line)
            return board.pending[0].id
        match choice.key.split("-"):
            case ["go" | "auto" as key]:
                case.waits = key == "go"
                return board.pending[0].id
            case ["test" | "fix", id]:
                return id
            case ["new"]:
                rerank(case, widen=True)
            case ["reframe"]:
                survey(case, afresh=True)
            case ["stop"]:
                return None


def run_round(case: Case, id: str) -> Outcome | None:
    """Runs one round. A cause that is confirmed already goes straight to repair: the user chose to fix it."""
    case.board, number = case.board.begun(id), 1
    if not case.board[id].cause:
        case.save("board", f"{case.label} begins")
        number = diagnosis.test(case, id)
        match cost_gate(case, id):
            case "accept":
                return accepted(case, id, f"Nothing was built. The plan: {case.board[id].confirmed.fix}")
            case "defer" | None:
                return None
    if (fix := repair.mend(case, id, number)) is None:
        return None
    if outcome := solved(case):
        return outcome
    if case.board[id].confirmed.outside:
        question = questions.mitigated(case.board[id], fix)
        if case.ask("mitigation", question, accepts="accept").key == "accept":
            return accepted(case, id, f"Mitigation: {fix.digest}")
    return None


def cost_gate(case: Case, id: str) -> str | None:
    """Returns what to do about a confirmed cause, or None. The user decides if it is costly or external."""
    if (cause := case.board[id].cause) is None:
        return None
    if cause.outside:
        return case.ask("mitigation", questions.outside_cause(case.board[id]), accepts="accept").key
    return case.ask("cost", questions.cost(case.board[id])).key if cause.costs else "fix"


def solved(case: Case) -> Outcome | None:
    """Completes the run if a repair has met the success criterion, and otherwise returns None.

    The record is part of what is delivered, so the gate runs once more after the record is written.
    """
    if (cure := case.board.cure) is None:
        return None
    board, id = case.board, cure.hypothesis
    _close(case, "solved", f"The success criterion was met after the repair of {id}.")
    gate = case.verify("gate", cure.regression)
    why = gate.complaint.partition("\n")[0]
    if gate.passed and case.flow.evidence in (None, Evidence.NO_REGRESSION):
        why = repair.review_again(case, cure, gate).digest
    if case.flow.evidence:
        if board.untestable:
            case.flow.remark(
                Remark.UNCHECKED, "No command could test this, so it rests on a reviewer's reading."
            )
        return case.flow.complete(_answer(case, id, f"Fix: {cure.digest}"))
    case.board = board.updated(cure=None)
    case.log(f"{case.round} not solved after all", [("Why", why), ("Board", "As it was before it closed.")])
    case.save("board", f"{case.round} not solved after all")
    return None


def accepted(case: Case, id: str, mitigation: str) -> Outcome:
    _close(case, "mitigation accepted", f"The user accepted mitigation for {id}, an outside cause.")
    return case.flow.complete(_answer(case, id, mitigation))


def unsolved(case: Case, why: str) -> Outcome:
    case.log(f"{case.round} unsolved", [("Why", why)])
    case.save("board", f"{case.round} unsolved")
    detail = (
        f"{why} Starting again with --topic {case.board.topic} goes on from round R{case.board.round + 1:02}."
    )
    return case.flow.fail(UNSOLVED, detail, f"{digest(case.board.insight)}\nRecord: {case.folder}")


def _close(case: Case, result: str, why: str) -> None:
    spare = ", ".join(each.id for each in case.board.pending)
    case.board = case.board.closed(why)
    case.log(f"{case.round} {result}", [("Why", why), ("No longer needed", spare)])
    case.save("board", f"{case.round} {result}")


def _answer(case: Case, id: str, remedy: str) -> str:
    cause = f"Cause ({id}): {digest(case.board[id].description)}\n{digest(case.board[id].confirmed.digest)}"
    return f"{cause}\n{one_line(remedy, 2000)}\nRecord: {case.folder}"


WORKFLOW = Workflow(
    diagnose,
    roles=EVERY_ROLE,
    max_calls=150,
    options=DiagnoseOptions,
    reasons=[UNSOLVED],
    on_start=on_start,
    version=2,
    default_iterations=lambda settings: ROUNDS,
)
