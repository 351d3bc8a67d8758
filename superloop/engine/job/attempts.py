"""Makes an attempt at a step, and records it as a success, a strike, an interruption or a wait."""

from superloop.engine import steps
from superloop.engine.job import admission, policy
from superloop.engine.job.context import JobContext
from superloop.model.agent import Pause, Usage
from superloop.model.asking import implied_question
from superloop.model.checks import CheckReport
from superloop.model.durations import format_duration
from superloop.model.ending import AttemptAborted, Cause, Ending
from superloop.model.journal import Attempt, Step, StepKind
from superloop.model.judging import gains, starts_of
from superloop.model.status import STRIKES, Reason, Status
from superloop.model.text import clip, one_line
from superloop.model.wait import Wait
from superloop.store.admission import report
from superloop.workflow.requests import AskAgent, AwaitChildren, Strike, WorkerStep, open_step

DETAIL_BYTES = 4000
BOOKKEEPING = (StepKind.ACTION, StepKind.CANCEL, StepKind.RESOLVED)
"""Such a step is logged only if it has something to say."""


def make(context: JobContext, request: WorkerStep) -> str | None:
    """Makes one attempt at the requested step, and returns what went wrong, if anything did."""
    step = open_step(context.journal, request)
    agent = None
    if isinstance(request, AskAgent) and not (agent := admission.admit(context, request, step)):
        return None
    step.attempts.append(
        Attempt(
            number=len(step.attempts) + 1,
            started_at=context.now(),
            commit=context.run.work.commit,
            agent=agent,
        )
    )
    _note_time(context)
    try:
        ending = steps.perform(context, request, step)
    except AttemptAborted as aborted:
        ending = aborted.ending
    return _count(context, step, ending)


def recover(context: JobContext, request: WorkerStep | AwaitChildren) -> bool:
    """Closes the attempt that a dead job left open, if there is one. A result on disk is kept."""
    step = next((step for step in context.journal.values() if step.in_flight), None)
    if step is None:
        return False
    _count(context, step, steps.recover_ending(context, request if request.name == step.name else None, step))
    if context.run.status is Status.INTERRUPTED:
        context.run.move(Status.IN_PROGRESS)  # this job is already the resumption
    return True


def close_lost(context: JobContext, *, progress: bool) -> None:
    """Closes the attempt that was open on a node which has been lost."""
    for step in context.journal.values():
        step.conversation = None
        if step.in_flight:
            step.attempts[-1].usage = Usage(calls=bool(step.attempts[-1].agent))
            context.run.spending.usage += step.attempts[-1].usage
            _count(context, step, Ending(cause=Cause.KILLED, detail="Its node was lost.", progress=progress))
    if context.run.status is Status.INTERRUPTED:
        context.run.move(Status.IN_PROGRESS)


def strike(context: JobContext, request: Strike) -> str | None:
    """Turns a finished attempt into a failed one, because a later step refused its work."""
    step = context.journal[request.steps[0]]
    context.run.job = context.run.job.model_copy(update={"step": step.name, "role": step.role})
    failure = _count(context, step, _refusal(context, step, request))
    # A person may yet accept the work as it is, and then only the gate need look again.
    step.done = context.run.reason == Reason.GUARDED_FILES
    for name in request.steps[-1:] if step.done else request.steps:
        context.journal[name].reopen()
    return failure


def _note_time(context: JobContext) -> None:
    spending = context.run.spending
    attempts = [attempt for step in context.journal.values() for attempt in step.attempts]
    spending.seconds = round(sum(each.ended_at - each.started_at for each in attempts if each.ended_at), 3)
    spending.busy_since = next((each.started_at for each in attempts if each.ending is None), None)


def _refusal(context: JobContext, step: Step, request: Strike) -> Ending:
    """Work that fails the gate is no strike if it is the best so far, or if its agent only asked."""
    run, attempt, refuser = context.run, step.attempts[-1], context.journal[request.steps[-1]]
    if request.cause is Cause.REFUSED and refuser.kind is StepKind.GATE and attempt.writes:
        starts = starts_of(context.journal, run.settings, run.work.base)
        report = CheckReport.model_validate(refuser.result)
        changed = attempt.ending and attempt.ending.progress
        if changed and report.failed and (gained := gains(report, starts)) > {*step.best}:
            step.best = sorted(gained)
            return Ending(cause=Cause.PROGRESS, detail=request.why)
        if not changed and (question := implied_question(attempt.said)):
            attempt.question = question
            return Ending(cause=Cause.ASKED, detail=question.text)
    return Ending(cause=request.cause, detail=request.why)


def _count(context: JobContext, step: Step, ending: Ending) -> str | None:
    """Applies the retry policy to an ended attempt, updates the step and the run, and returns any failure."""
    run, attempt, now = context.run, step.attempts[-1], context.now()
    decision = policy.decide(ending, step.tally, run.settings, now)
    holds_agent_slot = attempt.ending is None  # an attempt that is struck later has given it up
    attempt.ending = ending.model_copy(update={"detail": clip(ending.detail, DETAIL_BYTES)})
    attempt.ended_at, attempt.counted_as = attempt.ended_at or now, decision.counts_as
    _note_time(context)
    step.tally, step.done = decision.tally, ending.cause is Cause.FINISHED
    # A step that is done again for a new workspace must not change what the workflow saw.
    if step.done and not (step.commit and step.kind in (StepKind.PREPARE, StepKind.BASELINE)):
        step.commit = run.work.commit
    if decision.counts_as in ("strike", "progress"):
        run.strikes = step.tally.strikes
    if decision.fresh_conversation:
        step.conversation = None

    headline = one_line(ending.detail.partition("\n")[0], 600)
    if attempt.agent and holds_agent_slot:
        _end_call(context, attempt, decision, headline)
    wait, question = None, attempt.question if ending.cause is Cause.ASKED else None
    if decision.reason:
        wait = Wait(
            reason=decision.reason,
            detail=headline,
            until=decision.resume_at,
            question=question,
            is_repeat=step.tally.revivals > 0,
        )
    run.move(decision.status, wait)
    label = {
        "success": f"done in {format_duration(now - attempt.started_at)}",
        "strike": f"strike {step.tally.strikes} of {STRIKES}",
        "progress": "progress, so no strike",
        "interruption": "interrupted",
        "wait": "must wait",
        "nothing": "asks you" if question else "not finished",
    }[decision.counts_as]
    if headline or step.kind not in BOOKKEEPING:
        context.lease.log(f"{step.name}: {label}. {headline}".strip())
    if step.done or ending.cause in (Cause.PROGRESS, Cause.ASKED):
        return None
    return f"{step.name}: {label}. {headline}"


def _end_call(context: JobContext, attempt: Attempt, decision: policy.Decision, detail: str) -> None:
    agent, pause = attempt.agent, None
    assert agent
    if decision.pause:
        reason, until = decision.pause
        pause = Pause(agent=agent.name, reason=reason, detail=detail, until=until, waits=decision.tally.waits)
    worked = decision.counts_as in ("success", "strike") or decision.reason is Reason.QUESTION
    cost, finished = attempt.usage.cost_usd or 0, decision.counts_as == "success"
    context.with_redis(
        lambda: report(
            context.lease, agent, worked=worked, over=True, pause=pause, cost=cost, finished=finished
        )
    )
