"""Has a run wait for its children without holding a worker. A child that comes to rest wakes it."""

from superloop.engine.job import finish
from superloop.engine.job.context import JobContext
from superloop.model.family import Child
from superloop.model.run import Job, Run, UnreadableRun
from superloop.model.status import Reason, Status
from superloop.model.text import clip, listing, one_line
from superloop.model.wait import Wait
from superloop.store.runs import only_readable
from superloop.workflow.requests import AwaitChildren, open_step

ANSWER_BYTES = 4000


def await_children(context: JobContext, request: AwaitChildren) -> None:
    """Finishes the step if the wait is over, and otherwise parks the run."""
    run, step = context.run, open_step(context.journal, request)
    run.job = Job(step=step.name, role=step.role, time_limit=0)
    ids = [child.id for child in request.children]
    found = {each.id: each for each in context.with_redis(lambda: context.engine.runs.many(ids))}
    children = [_as_it_stands(child, found.get(child.id)) for child in request.children]
    going = [child for child in children if not child.status.final]
    stuck = [each for each in only_readable(found.values()) if each.needs_attention]
    if not request.is_over(children, stuck=len(stuck)):
        _park(context, going, [each for each in stuck if each.at_rest])
        return
    if request.first:
        times = {each.id: each.ended_at or 0 for each in only_readable(found.values())}
        children = [
            min((each for each in children if each.status.final), key=lambda each: times.get(each.id, 0))
        ]
    step.done, step.result = True, [child.model_dump(mode="json") for child in children]
    for child in children:
        context.lease.log(one_line(f"{child.name}: run {child.id} is {child.status}. {child.detail}", 600))


def _as_it_stands(child: Child, run: Run | UnreadableRun | None) -> Child:
    if not isinstance(run, Run):
        is_over = run is None or run.cancelled
        return child.model_copy(update={"status": Status.CANCELLED if is_over else Status.BLOCKED})
    return Child(
        name=child.name,
        id=child.id,
        status=run.status,
        evidence=run.result.evidence,
        answer=clip(run.result.answer or "", ANSWER_BYTES),
        detail=run.detail or "",
        changed_tests=run.result.changed_tests,
        checks=[check for check in run.proposed_checks if check not in run.suites],
        suites=run.suites,
    )


def _park(context: JobContext, going: list[Child], stuck: list[Run]) -> None:
    run = context.run
    spent = next((each.wait for each in stuck if each.reason == Reason.BUDGET_SPENT), None)
    if len(stuck) < len(going):
        detail = f"It waits for {listing([one_line(child.name, 60) for child in going])}."
        run.move(Status.IN_PROGRESS, Wait(reason=Reason.CHILDREN, detail=detail))
    elif spent:
        finish.block(context.lease, spent.model_copy(update={"about": spent.about if run.parent else None}))
    else:
        first = stuck[0]
        detail = one_line(f"Its child {first.id} is {first.status} ({first.reason}). {first.detail}", 600)
        finish.block(context.lease, Wait(reason=Reason.CHILD_BLOCKED, detail=detail, about=first.id))
