"""Builds the questions that a diagnosis asks the user. A choice like `fix-H02` is a verb and a hypothesis."""

from superloop.workflow import Question
from superloop.workflow.unstable import one_line
from superloop.workflows.diagnose.answers import COSTS, Cost, Repair
from superloop.workflows.diagnose.board import UNFIXED, Board, Hypothesis, State
from superloop.workflows.diagnose.markdown import digest

REFRAME = {"reframe": "triage again, and frame the problem anew; --note says how"}
STOP = {"stop": "end the run unsolved, and keep its record"}
DEFER = {"defer": "leave it for now, and go on with the board"}


def briefing(board: Board) -> Question:
    first, *others = board.pending
    lines = [f"Round R{board.round + 1:02} is to test {first.id}: {digest(first.description)}", ""]
    lines += [f"Solved means: {digest(board.criterion)}", "", "The board:", *map(_line, board.hypotheses), ""]
    lines += ["Why this order:", *(f"  {each.id}: {digest(each.why)}" for each in board.pending[:3]), ""]
    if board.found:
        lines.append(f"The last round: {board.found}")
    lines.append(f"The orchestrator: {digest(board.insight)}")
    choices = {"go": f"test {first.id}", "auto": "go, and begin later rounds without me"}
    choices |= _each("test", others) | _each("fix", board.having(*UNFIXED)) | REFRAME | STOP
    return Question(text="\n".join(lines), choices=choices, recommended="go")


def empty_board(board: Board) -> Question:
    unfixed, undecided = board.having(*UNFIXED), board.having(State.UNDECIDABLE)
    lines = [
        "No hypothesis is left to test, and the problem is not solved. What now?",
        "",
        "1. Deferred and failed fixes:",
        *([*map(_line, unfixed)] or ["  none"]),
        "2. Undecidable, but perhaps worth making measurable:",
        *([*map(_line, undecided)] or ["  none"]),
        "3. New directions: the orchestrator can look for more, with any hint of yours.",
        f"4. The framing may be wrong: {digest(board.symptom)}",
        f"  Solved means: {digest(board.criterion)}",
        "",
        f"The orchestrator: {one_line(board.insight, 1000)}",
    ]
    new = {"new": "have the orchestrator look for new hypotheses; --note gives it a hint"}
    choices = _each("fix", unfixed) | _each("test", undecided) | new | REFRAME | STOP
    # A fix that has just failed three times is offered, but not recommended.
    worthwhile = _each("fix", board.having(State.DEFERRED)) | _each("test", undecided) | new
    return Question(text="\n".join(lines), choices=choices, recommended=next(iter(worthwhile)))


def architecture(board: Board) -> Question:
    lines = ["The design itself may be at fault. Go on repairing it piece by piece?", ""]
    lines += [*map(digest, board.design_warnings), "", *map(_line, board.hypotheses)]
    choices = REFRAME | {"continue": "go on with the board as it is"} | STOP
    return Question(text="\n".join(lines), choices=choices, recommended="reframe")


def cost(hypothesis: Hypothesis) -> Question:
    lines = [f"{hypothesis.id} is confirmed, but its fix is costly. Fix it now?", *_proposal(hypothesis)]
    return Question(text="\n".join(lines), choices={"fix": "fix it now"} | DEFER)


def overrun(hypothesis: Hypothesis, repair: Repair, costs: list[Cost]) -> Question:
    lines = [f"The fix for {hypothesis.id} works, but is costlier than foreseen. Keep it?", ""]
    lines += [digest(repair.digest), *_costs(costs)]
    choices = {"keep": "keep the fix", "defer": "take it back, save it as a patch, and go on with the board"}
    return Question(text="\n".join(lines), choices=choices)


def outside_cause(hypothesis: Hypothesis) -> Question:
    lines = [f"{hypothesis.id} is confirmed, and its cause is outside the project.", *_proposal(hypothesis)]
    choices = {
        "mitigate": "build that mitigation and monitoring now",
        "accept": "complete the run on my word, with that as the plan and nothing built",
    }
    return Question(text="\n".join(lines), choices=choices | DEFER, recommended="mitigate")


def mitigated(hypothesis: Hypothesis, repair: Repair) -> Question:
    head = f"{hypothesis.id} is mitigated, but the success criterion is not met. Is that enough?"
    choices = {"accept": "complete the run on my word", "continue": "go on with the board"}
    return Question(text=f"{head}\n\n{digest(repair.digest)}", choices=choices)


def _proposal(hypothesis: Hypothesis) -> list[str]:
    cause = hypothesis.confirmed
    lines = ["", _line(hypothesis).strip(), f"Found: {digest(cause.digest)}"]
    return [*lines, f"Proposed: {one_line(cause.fix, 2000)}", *_costs(cause.costs)]


def _costs(costs: list[Cost]) -> list[str]:
    return [f"It means {COSTS[cost]}." for cost in costs]


def _line(hypothesis: Hypothesis) -> str:
    return f"  {hypothesis.id} [{hypothesis.state}] {digest(hypothesis.description)} ({hypothesis.labels})"


def _each(verb: str, hypotheses: list[Hypothesis]) -> dict[str, str]:
    return {f"{verb}-{each.id}": f"{verb} next: {one_line(each.description, 70)}" for each in hypotheses}
