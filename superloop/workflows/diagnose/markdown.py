"""Renders a diagnosis as Markdown. An agent's text only ever becomes one line, or an indented block."""

import re
from collections.abc import Mapping, Sequence
from textwrap import indent

from superloop.workflow import CheckReport
from superloop.workflow.unstable import Table, clip, one_line, plain
from superloop.workflows.diagnose.board import Board, Hypothesis

DIGEST_WIDTH = 400
MARKUP = re.compile(r"\\(?=[<!|\\])|<(?=[A-Za-z/!?])|!(?=\[)|\|")


def inline(text: str, width: int = 1000) -> str:
    return MARKUP.sub(r"\\\g<0>", one_line(text, width))


def digest(text: str) -> str:
    return one_line(text, DIGEST_WIDTH)


def section(title: str, facts: Sequence[tuple[str, str]], blocks: Mapping[str, str] | None = None) -> str:
    """Renders a titled section, leaving out empty facts and blocks."""
    parts = [f"## {title}", "\n".join(f"- **{name}:** {inline(text)}" for name, text in facts if text)]
    for name, text in (blocks or {}).items():
        parts += [f"{name}:", indent(clip(plain(text), 16_000).strip(), "    ")] if text.strip() else []
    return "\n" + "\n\n".join(filter(None, parts)) + "\n"


def ran(report: CheckReport | None) -> str:
    """Renders the results and output of the commands that the engine ran."""
    if report is None:
        return ""
    return "\n".join([*(f"{r.summary}.\n{r.output}".strip() for r in report.results), *report.objections])


def table(board: Board) -> Table:
    """Returns the board as the table that `superloop status` shows."""
    rows = [
        [each.id, _rank(board, each), _state(board, each), each.likelihood, each.difficulty, each.description]
        for each in board.hypotheses
    ]
    return Table(headings=["ID", "Rank", "State", "Likelihood", "Difficulty", "Hypothesis"], rows=rows)


def page(board: Board) -> str:
    head = f"# {board.topic}: hypothesis board\n\n"
    head += f"- **Working language:** {inline(board.language)}\n- **Latest round:** R{board.round:02}\n"
    problem = [("Symptom", board.symptom), ("Success criterion", board.criterion)]
    problem += [("Verified by", f"`{command}`") for command in [*board.checks, *board.commands]]
    if board.untestable:
        problem += [("Settled by", "reviewed evidence, since no command can test it")]
    else:
        problem += [("Passes needed in a row", str(board.repeats))]
    rows = [
        ["ID", "Hypothesis", "Criterion", "Likelihood", "Difficulty", "Rank", "State"],
        ["---"] * 7,
        *(
            [h.id, h.description, h.criterion, h.likelihood, h.difficulty, _rank(board, h), _state(board, h)]
            for h in board.hypotheses
        ),
    ]
    lines = "".join(f"| {' | '.join(map(inline, row))} |\n" for row in rows)
    return f"{head}{section('Problem', problem)}\n## Hypotheses\n\n{lines}{_plan(board)}"


def changes(before: Board, after: Board) -> list[tuple[str, str]]:
    """Lists all that a ranking changed, for the log, since rewording a hypothesis could hide dropping it."""
    known, found = {each.id: each for each in before.hypotheses}, []
    for each in after.hypotheses:
        if (old := known.get(each.id)) is None:
            found.append((f"{each.id} added", f"{each.description} ({each.labels})"))
        else:
            for field in ("description", "criterion", "likelihood", "difficulty"):
                if (was := getattr(old, field)) != (now := getattr(each, field)):
                    found.append((f"{each.id} {field}", f"{digest(was)} → {digest(now)}"))
        if each.state != (old.state if old else "pending"):
            found.append((f"{each.id} is now {each.state}", each.why))
    return [*found, ("Ranking", ", ".join(each.id for each in after.pending) or "nothing is pending")]


def _rank(board: Board, hypothesis: Hypothesis) -> str:
    return str(board.pending.index(hypothesis) + 1) if hypothesis in board.pending else "-"


def _state(board: Board, hypothesis: Hypothesis) -> str:
    in_repair = board.repairing and board.repairing.hypothesis == hypothesis.id
    return "confirmed, in repair" if in_repair else hypothesis.state


def _plan(board: Board) -> str:
    if board.current:
        chosen, number = board[board.current], board.round
    elif board.pending:
        chosen, number = board.pending[0], board.round + 1
    else:
        return ""
    facts = [("Hypothesis", f"{chosen.id} ({chosen.labels})"), ("Why", chosen.why), ("How", chosen.how)]
    return section(f"Plan for R{number:02}", facts)
