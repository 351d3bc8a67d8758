"""The `spec` workflow: turns a goal into an archived OpenSpec change, with evidence for each criterion."""

from superloop.workflow import Flow, Outcome, Workflow
from superloop.workflow.unstable import Judge, StartPlan, one_line
from superloop.workflows.spec import opening, planning
from superloop.workflows.spec.delivery import Delivery
from superloop.workflows.spec.fault import Fault, Marker
from superloop.workflows.spec.intake import intake_of
from superloop.workflows.spec.options import SpecOptions
from superloop.workflows.spec.roles import DEV, EVALUATION, INIT, PERFECT, RESULT, RESULT_AGAIN, SPLIT, TEST
from superloop.workflows.spec.state import Progress, SpecState


def spec(flow: Flow) -> Outcome:
    state = SpecState(flow)
    flow.view.display.folded = ["openspec/"]
    try:
        intake = opening.parse_goal(flow, state)
        brief, subtasks = planning.plan(flow, state, opening.open_change(flow, state, intake))
        state.subtasks = [*map(Progress, subtasks)]
        flow.view.judge = Judge(RESULT_AGAIN, {"brief": brief, "subtasks": state.subtasks}, state.objections)

        delivery = Delivery(flow, state, brief)
        delivery.carry_out(state.subtasks)
        try:
            unarchived = delivery.archive("closing-1")
        except Fault as fault:
            delivery.carry_out([delivery.mending(fault)])
            unarchived = delivery.archive("closing-2")
        delivery.final_gate(unarchived)
    except Fault as fault:
        return _failed(flow, state, fault)

    state.route("completed", f"The change {brief.change.id} is archived.")
    flawed = "" if brief.specs_were_valid else " The project's specs failed strict validation before it, too."
    return flow.complete(f"Archived the change {brief.change.id}.{flawed}\n\n{state.account}")


def _failed(flow: Flow, state: SpecState, fault: Fault) -> Outcome:
    state.current = None
    state.route("failed", fault)
    if done := state.having("completed"):
        why = f"{len(done)} of {len(state.subtasks)} subtasks are accepted. {fault.marker}: {fault.headline}"
        flow.view.status = Marker.PARTIAL_COMPLETION
        return flow.fail(Marker.PARTIAL_COMPLETION, one_line(why, 600), state.account)
    return flow.fail(fault.marker, fault.headline, state.account or None)


WORKFLOW = Workflow(
    spec,
    roles=[INIT, EVALUATION, PERFECT, SPLIT, DEV, TEST, RESULT],
    max_calls=150,
    options=SpecOptions,
    reasons=[*Marker],
    on_start=lambda goal, settings: StartPlan(target=intake_of(goal).target),
    version=2,
    default_iterations=lambda settings: SpecOptions.of(settings).spec.max_attempts,
)
