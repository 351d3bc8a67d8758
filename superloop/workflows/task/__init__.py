"""The `task` workflow: one agent works until the checks, or failing those a reviewer, say that it is done."""

import re
from dataclasses import dataclass, replace

from superloop.workflow import CheckReport, Flow, Outcome, ProjectTests, Remark, Workflow
from superloop.workflows.task.roles import PLANNER, REVIEWER, WORKER, Plan

MOST_PLANS = 3
DISPUTE = re.compile(r"^\W*DISPUTE\W*:", re.MULTILINE)


@dataclass(frozen=True)
class Dispute:
    """A worker's objection to checks that the planner proposed."""

    plan: Plan
    answer: str
    gate: CheckReport


def task(flow: Flow) -> Outcome:
    before = flow.baseline("baseline", flow.settings.check)
    # Checks that pass already cannot tell done from not done.
    needs_plan = not (before.failed or flow.settings.trust_checks)
    dispute, test_commands, tests = None, [], ProjectTests()
    for number in range(1, MOST_PLANS + 1):
        suffix = f"-{number}" if dispute else ""
        work = f"work{suffix}"
        plan = planned(flow, before, suffix, dispute) if needs_plan else None
        checks = [*flow.settings.check, *(plan.checks if plan else [])]
        test_commands += plan.test_commands if plan else []  # so a later plan cannot drop one
        untried = [each for each in test_commands if each not in (*checks, *tests.tried)]
        tests += flow.suite(f"suite{suffix}", untried)
        suite = tests.commands
        worker = replace(WORKER, stages=plan.stages if plan else ())
        answer = flow.agent(work, worker, before=before, plan=plan, suite=suite, dispute=dispute)
        gate = flow.gate(f"gate{suffix}", [*checks, *suite], reviewed=plan is not None)
        if not (plan and is_disputed(flow, work, answer, gate, first_plan=dispute is None)):
            break
        dispute = Dispute(plan, answer, gate)
    if not gate.passed:
        flow.strike(work, gate.complaint)

    # With no plan, evidence is lacking only if the failure at the start was flaky.
    if plan or flow.evidence is None:
        verdict = flow.agent(f"review{suffix}", REVIEWER, plan=plan, answer=answer, gate=gate)
        if not verdict.accept:
            flow.strike(work, verdict.complaint)
        flow.remark(Remark.SUGGESTION, *verdict.advice)
    if plan:
        flow.remark(Remark.ASSUMPTION, *plan.assumptions)
    return flow.complete(answer)


def planned(flow: Flow, before: CheckReport, suffix: str, dispute: Dispute | None) -> Plan:
    step = f"plan{suffix}"
    plan = flow.agent(step, PLANNER, before=before, dispute=dispute)
    tried = flow.baseline(f"plan-baseline{suffix}", plan.checks)
    for result in tried.results:
        if result.missing:
            flow.strike(step, f"The proposed check `{result.command}` cannot run here.\n\n{result.output}")
    if not tried.failed and not plan.why_none_can_fail.strip():
        flow.strike(step, "No proposed check fails now, and `why_none_can_fail` does not say why.")
    return plan


def is_disputed(flow: Flow, work: str, answer: str, gate: CheckReport, *, first_plan: bool) -> bool:
    """Returns True if only proposed checks fail, and the worker blames them.

    A worker that has made a change, and stands by it after a strike, is heard once without saying the word.
    """
    if not gate.failed or any(
        result.tolerant or result.command in flow.settings.check for result in gate.failed
    ):
        return False
    return bool(DISPUTE.search(answer)) or (first_plan and not gate.unchanged and flow.stood_firm(work))


WORKFLOW = Workflow(task, roles=[PLANNER, WORKER, REVIEWER], max_calls=25)
