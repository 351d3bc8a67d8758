"""The `plan` workflow: a planner splits the goal, the parts run in parallel, and the whole is checked."""

from itertools import count

from superloop.workflow import CheckReport, Flow, Outcome, Question, Remark, Workflow
from superloop.workflow.unstable import in_a_row, one_line, plain
from superloop.workflows.plan.parts import Parts, Progress
from superloop.workflows.plan.roles import PLANNER, REVIEWER, WORKER, Plan

NOT_APPROVED, PART_FAILED = "not_approved", "part_failed"
CHOICES = {"approve": "start the parts", "change": "plan again, with your note", "reject": "end the run"}


def plan(flow: Flow) -> Outcome:
    """A planner splits the goal into parts, which run in parallel. The whole is gated and reviewed."""
    before = flow.baseline("baseline", flow.settings.check)
    earlier = Progress.model_validate(flow.handover or {})
    if (agreed := _agreed_plan(flow, before, earlier)) is None:
        return flow.fail(NOT_APPROVED, "You rejected the plan.")
    progress = earlier.going_on_with(agreed)
    flow.remark(Remark.ASSUMPTION, *progress.assumptions)
    parts = Parts(flow, progress)
    parts.carry_out()
    if progress.left:
        faults = in_a_row([f"{name}: {fault}" for name, fault in progress.faults.items()])
        kept = f"{len(progress.finished)} finished, and {len(progress.left)} did not."
        return flow.fail(PART_FAILED, f"Of its parts, {kept} `retry` plans the rest again. {faults}")
    return _check_the_whole(flow, parts)


def _agreed_plan(flow: Flow, before: CheckReport, earlier: Progress) -> Plan | None:
    last, notes = None, list[str]()
    for n in count(1):
        step = f"plan-{n}"
        last = flow.agent(step, PLANNER, before=before, progress=earlier, last=last, changes=notes)
        if fault := last.fault(earlier.finished):
            flow.strike(step, fault)
        if not flow.settings.autonomous:
            choice = flow.ask(f"{step}/approve", _question(last))
            if choice.key == "reject":
                return None
            if choice.key == "change":
                notes.append(choice.note)
                continue
        checks = [*dict.fromkeys(check for part in [*earlier.finished, *last.parts] for check in part.checks)]
        for result in flow.baseline(f"{step}/baseline", checks).results:
            if result.missing:
                flow.strike(step, f"The check `{result.command}` cannot run here.\n\n{result.output}")
        break
    return last


def _question(plan: Plan) -> Question:
    """Asks for approval of a plan. Its commands have not run yet, so each is shown whole."""
    lines = [f"Shall this plan of {len(plan.parts)} parts be carried out?"]
    for part in plan.parts:
        after = f" (after {', '.join(part.needs)})" if part.needs else ""
        lines += ["", f"{part.name}{after}: {one_line(part.goal, 600)}"]
        lines += [f"  check: {plain(check)}" for check in part.checks]
    lines += [f"\nThe project's tests: {plain(each)}" for each in plan.test_commands]
    lines += [f"\nAssumed: {one_line(each, 400)}" for each in plan.assumptions]
    return Question(text="\n".join(lines), choices=CHOICES, recommended="approve", needs_note=["change"])


def _check_the_whole(flow: Flow, parts: Parts) -> Outcome:
    """Gates and reviews the merged work, and calls an agent to mend it only if either fails."""
    progress = parts.progress
    own = [*flow.settings.check, *(check for part in progress.finished for check in part.checks)]
    suite = flow.suite("suite", [each for each in progress.test_commands if each not in own]).commands
    accounts = [f"- {name}: {one_line(account, 400)}" for name, account in progress.accounts.items()]
    answer = "\n".join([one_line(flow.goal.partition("\n")[0], 72), "", *accounts])
    if complaint := _complaint(flow, "", [*own, *suite], parts, answer):
        mended = flow.agent("mend", WORKER, complaint=complaint, progress=progress, checks=own, suite=suite)
        answer += f"\n- afterwards: {one_line(mended, 400)}"
        if complaint := _complaint(flow, "mend/", [*own, *suite], parts, answer):
            flow.strike("mend", complaint)
    return flow.complete(answer)


def _complaint(flow: Flow, prefix: str, checks: list[str], parts: Parts, answer: str) -> str | None:
    gate = flow.gate(f"{prefix}gate", checks, reviewed=True)
    if not gate.passed:
        return gate.complaint
    verdict = flow.agent(f"{prefix}review", REVIEWER, parts=parts, answer=answer, gate=gate)
    if not verdict.accept:
        return verdict.complaint
    flow.remark(Remark.SUGGESTION, *verdict.advice)
    return None


WORKFLOW = Workflow(
    plan,
    roles=[PLANNER, WORKER, REVIEWER],
    max_calls=150,
    reasons=[NOT_APPROVED, PART_FAILED],
    starts_children=True,
)
