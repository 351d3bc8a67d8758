"""The workflows of `revise` and `update`. They follow a run of any workflow, and take its agents."""

from dataclasses import replace
from pathlib import Path

from superloop.model.display import Remark
from superloop.model.rounds import RoundKind
from superloop.model.text import printable
from superloop.workflow.definition import Workflow
from superloop.workflow.flow import Flow
from superloop.workflow.requests import Outcome
from superloop.workflow.role import Role
from superloop.workflow.verdict import Verdict

HERE = Path(__file__).parent
REVISER = Role("worker", HERE / "revise.md.j2", str, writes=True)
RESOLVER = replace(REVISER, template=HERE / "resolve.md.j2")
REVIEWER = Role(
    "reviewer", HERE / "review.md.j2", Verdict, reviews=True, approves=lambda verdict: verdict.accept
)


def revise(flow: Flow) -> Outcome:
    """One agent acts on the feedback, and a reviewer must find it met."""
    assert flow.round
    flow.baseline("baseline", [*flow.settings.check, *flow.round.checks])
    suite = flow.suite("suite", flow.round.suites).commands
    answer = flow.agent("revise", REVISER, round=flow.round, suite=suite)
    # The feedback may overrule a check that an agent proposed, so the reviewer judges those that now fail.
    earlier = flow.run("earlier-checks", flow.round.checks).results if flow.round.checks else []
    outdated = [result for result in earlier if not result.passed]
    kept = [result.command for result in earlier if result.passed]
    gate = flow.gate("gate", [*flow.settings.check, *kept, *suite], reviewed=True)
    if not gate.passed:
        flow.strike("revise", gate.complaint)
    verdict = flow.agent("review", REVIEWER, round=flow.round, answer=answer, gate=gate, outdated=outdated)
    if not verdict.accept:
        flow.strike("revise", verdict.complaint)
    flow.remark(Remark.SUGGESTION, *verdict.advice)
    return flow.complete(answer)


def update(flow: Flow) -> Outcome:
    """The base is merged in already. An agent is called only if that conflicts or fails the gate."""
    assert flow.round
    own = [*flow.settings.check, *flow.round.checks]
    before = flow.baseline("baseline", [*dict.fromkeys([*own, *flow.round.their_checks])])
    # Another run's check that fails without this work is not this work's to mend.
    checks = [result.command for result in before.results if result.passed or result.command in own]
    suite = flow.suite("suite", [each for each in flow.round.suites if each not in checks]).commands
    merged = None if flow.round.conflicts else flow.gate("merged", [*checks, *suite], reviewed=True)
    if merged and flow.evidence:
        return flow.complete("The base branch was merged in with no conflict.")

    start = flow.commit
    answer = flow.agent("resolve", RESOLVER, round=flow.round, checks=checks, suite=suite, merged=merged)
    # A conflict with no markers looks the same whether the agent has thought about it or not.
    untouched = {*flow.round.unmarked}
    if untouched:
        touched = flow.act("touched", list[str], lambda work: [*map(printable, work.changed_since(start))])
        untouched -= {*touched}
    gate = flow.gate("gate", [*checks, *suite], reviewed=True)
    if not gate.passed:
        flow.strike("resolve", gate.complaint)
    if untouched or flow.evidence is None:
        verdict = flow.agent("review", REVIEWER, round=flow.round, answer=answer, gate=gate, outdated=[])
        if not verdict.accept:
            flow.strike("resolve", verdict.complaint)
        flow.remark(Remark.SUGGESTION, *verdict.advice)
    return flow.complete(answer)


ROUNDS = {
    RoundKind.REVISION: Workflow(revise, roles=[REVISER, REVIEWER]),
    RoundKind.UPDATE: Workflow(update, roles=[RESOLVER, REVIEWER]),
}
