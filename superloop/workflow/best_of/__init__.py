"""The workflow of `--best-of`: several children try the whole goal, and the run adopts the best."""

from itertools import count, cycle
from pathlib import Path

from pydantic import Field

from superloop.model.display import Remark
from superloop.model.family import Child
from superloop.model.status import Evidence
from superloop.model.text import in_a_row, one_line
from superloop.workflow.definition import Workflow
from superloop.workflow.flow import Flow
from superloop.workflow.requests import Outcome
from superloop.workflow.role import Answer, Role

NONE_PASSED = "no_candidate_passed"
DIFF_BYTES = 90_000


class Comparison(Answer):
    why: str = Field(description="What makes that one better than each of the others.")
    best: int = Field(description="The number of the best candidate.")


COMPARER = Role("reviewer", Path(__file__).with_name("compare.md.j2"), Comparison, reviews=True)


def best_of(flow: Flow) -> Outcome:
    settings = flow.settings
    flow.baseline("baseline", settings.check)
    agents = cycle(settings.candidate or [None])
    candidates = [
        flow.start(f"candidate-{n}", flow.goal, workflow=settings.workflow, agent=next(agents))
        for n in range(1, settings.best_of + 1)
    ]
    if settings.first:
        ended = _until_one_passes(flow, candidates)
    else:
        ended = flow.wait("wait", candidates, skip_blocked=True)
    flow.cancel("cancel", candidates)
    faults = [f"{each.name}: {one_line(each.detail, 200)}" for each in ended if not each.completed]
    passed = [each for each in ended if each.completed]
    while passed:
        winner, why = _winner(flow, passed)
        passed.remove(winner)
        flow.adopt(f"{winner.name}/adopt", winner)
        if not (complaint := _complaint(flow, winner)):
            flow.remark(Remark.DECISION, f"The work is that of {winner.name} (run {winner.id}). {why}")
            return flow.complete(winner.answer)
        faults.append(f"{winner.name} did not pass again: {one_line(complaint, 200)}")
    return flow.fail(NONE_PASSED, f"No candidate of {settings.best_of} passed. {in_a_row(faults)}")


def _complaint(flow: Flow, winner: Child) -> str | None:
    """Gates the adopted work again, unless a person has accepted it as it is."""
    if winner.evidence is Evidence.ACCEPTED:
        return None
    suite = flow.suite(f"{winner.name}/suite", winner.suites).commands
    gate = flow.gate(f"{winner.name}/gate", [*flow.settings.check, *winner.checks, *suite], reviewed=True)
    return None if gate.passed else gate.complaint


def _until_one_passes(flow: Flow, candidates: list[Child]) -> list[Child]:
    ended: list[Child] = []
    for n in count(1):
        going = [each for each in candidates if each.id not in {other.id for other in ended}]
        if not going or any(each.completed for each in ended):
            break
        ended.append(flow.wait_first(f"wait-{n}", going))
    return ended


def strongest(passed: list[Child]) -> list[Child]:
    """Returns the children with the strongest evidence, preferring those that left the tests alone."""

    def rank(child: Child) -> tuple[int, bool]:
        return [*Evidence].index(child.evidence or Evidence.CLAIMED), bool(child.changed_tests)

    return [each for each in passed if rank(each) == min(map(rank, passed))]


def _winner(flow: Flow, passed: list[Child]) -> tuple[Child, str]:
    finalists = strongest(passed)
    if len(passed) == 1:
        return passed[0], "It was the first to pass." if flow.settings.first else "No other passed."
    if len(finalists) == 1:
        return finalists[0], "It had the strongest evidence."
    step, numbered = f"compare-{len(passed)}", {int(each.name.rpartition("-")[2]): each for each in finalists}
    choice = flow.agent(step, COMPARER, candidates=numbered, room=DIFF_BYTES // len(finalists))
    if choice.best not in numbered:
        flow.strike(step, f"There is no candidate {choice.best}. Choose from: {[*numbered]}.")
    return numbered[choice.best], f"A reviewer compared {len(finalists)}: {one_line(choice.why, 600)}"


WORKFLOW = Workflow(best_of, roles=[COMPARER], max_calls=5, reasons=[NONE_PASSED], starts_children=True)
