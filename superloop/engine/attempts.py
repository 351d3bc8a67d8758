"""An attempt's life in the journal: begun, ended, counted."""

from superloop.engine import policy, steps, turn
from superloop.engine.hold import Hold
from superloop.engine.moves import AskAgent, Request, Strike
from superloop.model.agent import Agent, Pause, Usage
from superloop.model.durations import spell
from superloop.model.ending import Cause, Ended, Ending
from superloop.model.journal import Attempt, Step
from superloop.model.status import Reason, Status
from superloop.model.text import clip, one_line
from superloop.store import turns

DETAIL_BYTES = 4000


def make(hold: Hold, request: Request) -> str | None:
    """Returns what went wrong, if anything did."""
    journal = hold.journal
    new = Step(name=request.name, role=hold.run.job.role, position=len(journal))
    step = journal.setdefault(request.name, new)
    agent = None
    if isinstance(request, AskAgent) and not (agent := turn.take(hold, request, step)):
        return None
    step.attempts.append(
        Attempt(number=len(step.attempts) + 1, started_at=hold.now(), commit=hold.run.commit, agent=agent)
    )
    try:
        ending = steps.perform(hold, request, step)
    except Ended as ended:
        ending = ended.ending
    return _count(hold, step, ending)


def recover(hold: Hold, request: Request) -> bool:
    """Closes the attempt that a dead job left open, if there is one. A result on disk is kept."""
    step = next((step for step in hold.journal.values() if step.in_flight), None)
    if step is None:
        return False
    _count(hold, step, steps.salvage(hold, request if request.name == step.name else None, step))
    if hold.run.status is Status.INTERRUPTED:
        hold.run.move(Status.IN_PROGRESS)  # this job is already the resumption
    return True


def write_off(hold: Hold, *, progress: bool) -> None:
    """Closes the attempt that was open on a node which has been lost."""
    for step in hold.journal.values():
        step.conversation = None
        if step.in_flight:
            step.attempts[-1].usage = Usage(calls=bool(step.attempts[-1].agent))
            hold.run.usage += step.attempts[-1].usage
            _count(hold, step, Ending(cause=Cause.KILLED, detail="Its node was lost.", progress=progress))
    if hold.run.status is Status.INTERRUPTED:
        hold.run.move(Status.IN_PROGRESS)


def strike(hold: Hold, move: Strike) -> str | None:
    """Turns a finished attempt into a failed one, because a later step refused its work."""
    step = hold.journal[move.steps[0]]
    hold.run.job = hold.run.job.model_copy(update={"step": step.name, "role": step.role})
    failure = _count(hold, step, Ending(cause=move.cause, detail=move.why))
    # A person may yet accept the work as it is, and then only the gate need look again.
    step.done = hold.run.reason is Reason.GUARDED_FILES
    for name in move.steps[-1:] if step.done else move.steps:
        hold.journal[name].reopen()
    return failure


def _count(hold: Hold, step: Step, ending: Ending) -> str | None:
    run, attempt, now = hold.run, step.attempts[-1], hold.now()
    decision = policy.decide(ending, step.tally, run.settings, now)
    has_turn = attempt.ending is None  # an attempt that is struck later has given it up
    attempt.ending = ending.model_copy(update={"detail": clip(ending.detail, DETAIL_BYTES)})
    attempt.ended_at, attempt.counted_as = attempt.ended_at or now, decision.counts_as
    step.tally, step.done = decision.tally, ending.cause is Cause.FINISHED
    # A step that is done again for a new workspace must not change what the workflow saw.
    if step.done and not (step.commit and step.role in ("prepare", "baseline")):
        step.commit = run.commit
    if decision.counts_as == "strike":
        run.strikes = step.tally.strikes
    if decision.fresh_conversation:
        step.conversation = None

    headline = one_line(ending.detail.partition("\n")[0], 600)
    if attempt.agent and has_turn:
        _end_turn(hold, attempt.agent, decision, headline)
    run.move(decision.status, decision.reason, headline if decision.reason else None, decision.resume_at)
    label = {
        "success": f"done in {spell(now - attempt.started_at)}",
        "strike": f"strike {step.tally.strikes} of {policy.STRIKES}",
        "interruption": "interrupted",
        "wait": "must wait",
        "nothing": "not finished",
    }[decision.counts_as]
    if headline or step.role != "action":  # an action that committed nothing is mere bookkeeping
        hold.lease.say(f"{step.name}: {label}. {headline}".strip())
    hold.just_finished = step.name if step.done else ""
    return None if step.done else f"{step.name}: {label}. {headline}"


def _end_turn(hold: Hold, agent: Agent, decision: policy.Decision, detail: str) -> None:
    pause = None
    if decision.pause:
        reason, until = decision.pause
        pause = Pause(agent=agent.name, reason=reason, detail=detail, until=until, waits=decision.tally.waits)
    worked = decision.counts_as in ("success", "strike")
    hold.patiently(lambda: turns.report(hold.lease, agent, worked=worked, over=True, pause=pause))
