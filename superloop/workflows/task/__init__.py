"""The `task` workflow: one agent works until the checks, or failing those a reviewer, say that it is done."""

from dataclasses import replace

from superloop.workflow import CheckReport, Flow, Outcome, Workflow
from superloop.workflows.task.roles import PLANNER, REVIEWER, WORKER, Plan


def task(flow: Flow) -> Outcome:
    before = flow.baseline("baseline", flow.settings.check)
    # Checks that pass already cannot tell done from not done.
    plan = None if before.failed or flow.settings.trust_checks else planned(flow, before)

    answer = flow.agent("work", replace(WORKER, stages=plan.stages if plan else ()), before=before, plan=plan)
    gate = flow.gate(
        "gate", [*flow.settings.check, *(plan.checks if plan else [])], reviewed=plan is not None
    )
    if not gate.passed:
        flow.strike("work", gate.complaint)

    if plan:
        verdict = flow.agent("review", REVIEWER, plan=plan, answer=answer, gate=gate)
        if not verdict.accept:
            flow.strike("work", verdict.complaint)
    return flow.complete(answer)


def planned(flow: Flow, before: CheckReport) -> Plan:
    plan = flow.agent("plan", PLANNER, before=before)
    tried = flow.baseline("plan-baseline", plan.checks)
    for result in tried.results:
        if result.missing:
            flow.strike("plan", f"The proposed check `{result.command}` cannot run here.\n\n{result.output}")
    if not tried.failed and not plan.why_none_can_fail.strip():
        flow.strike("plan", "No proposed check fails now, and `why_none_can_fail` does not say why.")
    return plan


WORKFLOW = Workflow(task, roles=[PLANNER, WORKER, REVIEWER], max_calls=25)
