"""From a goal to an accepted, archived OpenSpec change, with every criterion traced to evidence."""

from superloop.engine.flow import Flow, Outcome, Workflow
from superloop.model.status import Reason
from superloop.model.text import one_line
from superloop.model.view import Judge
from superloop.workflows.spec import planning
from superloop.workflows.spec.delivery import Delivery
from superloop.workflows.spec.fault import Fault
from superloop.workflows.spec.intake import intake_of
from superloop.workflows.spec.record import Progress, Record
from superloop.workflows.spec.roles import DEV, EVALUATION, INIT, PERFECT, RESULT, RESULT_AGAIN, SPLIT, TEST


def spec(flow: Flow) -> Outcome:
    record = Record(flow)
    try:
        intake = planning.take_in(flow, record)
        brief = planning.open_change(flow, record, intake)
        brief = planning.evaluate(flow, record, brief)
        record.subtasks = [*map(Progress, planning.split(flow, record, brief))]
        flow.view.judge = Judge(
            RESULT_AGAIN, {"brief": brief, "subtasks": record.subtasks}, record.objections
        )

        delivery = Delivery(flow, record, brief)
        delivery.carry_out(record.subtasks)
        try:
            unarchived = delivery.archive("closing-1")
        except Fault as fault:
            delivery.carry_out([delivery.mending(fault)])
            unarchived = delivery.archive("closing-2")
        gate = delivery.final_gate(unarchived)
    except Fault as fault:
        return _failed(flow, record, fault)

    record.route("completed", f"The change {brief.change.id} is archived.")
    flawed = "" if brief.specs_were_valid else " The project's specs failed strict validation before it, too."
    return flow.complete(
        gate, f"Archived the change {brief.change.id}.{flawed}\n\n{record.account}", reviewed=True
    )


def _failed(flow: Flow, record: Record, fault: Fault) -> Outcome:
    record.current = None
    record.route("failed", fault)
    if done := record.having("completed"):
        why = f"{len(done)} of {len(record.subtasks)} subtasks are accepted. {fault.marker}: {fault.headline}"
        return flow.fail(Reason.PARTIAL_COMPLETION, one_line(why, 600), record.account)
    return flow.fail(fault.marker, fault.headline, record.account or None)


WORKFLOW = Workflow(
    spec,
    roles=[INIT, EVALUATION, PERFECT, SPLIT, DEV, TEST, RESULT],
    max_calls=150,
    target_in=lambda goal: intake_of(goal).target,
)
