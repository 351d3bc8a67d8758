"""Concludes an agent's call: reads its transcript, commits its work, and adds up what it cost."""

from dataclasses import replace
from functools import partial
from typing import Any

from superloop.agents import ADAPTERS
from superloop.engine.calls import relay
from superloop.engine.calls.invocation import Invocation
from superloop.engine.calls.output import activity_of, answer_of, ending_of
from superloop.engine.job import base_branch, own_code
from superloop.engine.job.context import JobContext
from superloop.model.agent import Agent, Pause, Reply, Usage, Window
from superloop.model.asking import marked_question
from superloop.model.ending import Cause, Ending, Exit
from superloop.model.journal import Step
from superloop.model.run_parts import Spending
from superloop.model.status import Reason
from superloop.model.text import clip, listing, one_line, plain, printable
from superloop.store import admission
from superloop.workflow.role import Role
from superloop.workspace.workspace import Fault

MOST_LEFT_OUT = 100
UNPAID = {Cause.USAGE_LIMIT, Cause.UNAVAILABLE, Cause.CONVERSATION_LOST}


def invocation_of(context: JobContext, step: Step) -> Invocation:
    agent = step.attempts[-1].agent
    assert agent
    return Invocation(context.engine.home, context.run, agent, context.run.transcript_of(step))


def conclude(
    context: JobContext,
    role: Role[Any] | None,
    step: Step,
    exit_status: Exit | None = None,
    *,
    stalled: bool = False,
) -> Ending:
    """Reads the call's output, commits or undoes its changes, and returns how the attempt ended.

    `role` is None if the workflow no longer asks for the step. `exit_status` is None if the job died.
    """
    attempt, invocation = step.attempts[-1], invocation_of(context, step)
    agent, adapter = invocation.agent, invocation.adapter
    output = invocation.output(exit_status or invocation.transcript.exit(), context.now())
    relay.catch_up(context, step, invocation.transcript)
    reply, activity = invocation.reply(output), activity_of(adapter, output, invocation.transcript.secrets)
    context.save()  # this raises if another job holds the lease, so that this one commits nothing
    leaks = context.workspace.leaks
    leaks.reset()
    fault = context.workspace.after_call(writes=attempt.writes)
    changed = (fault is None or fault.has_work) and _keep_or_undo(context, role, step, reply)
    if attempt.writes and context.workspace.exists:
        _name_left_out(context, step)
    if fault:
        fault = replace(fault, detail=leaks.masked(fault.detail))
    elif attempt.writes and (objection := leaks.objection()):
        fault = Fault(objection, has_work=True)

    ending = (
        relay.gave_up(context)
        or ending_of(agent, reply, output, activity, stalled=stalled)
        or context.cut_short()
    )
    invocation.mask_on_disk()
    if attempt.writes and reply.cause is Cause.FINISHED:
        attempt.question = attempt.question or marked_question(reply.text)
        context.run.result.last_words = clip(plain(reply.text), 1000).strip()
        context.run.result.spoke_in_json = bool(role and role.answer is not str)
    if attempt.writes and attempt.question and ending.cause not in UNPAID:
        ending = Ending(cause=Cause.ASKED, detail=attempt.question.text)
    if fault and ending.cause not in (Cause.FINISHED, Cause.ERROR):
        context.lease.log(f"{step.name}: {fault.detail}")
    elif fault:
        ending = Ending(cause=Cause.ERROR, detail=fault.detail)
    elif ending.cause is Cause.FINISHED:
        if attempt.writes and reply.denied and not changed:
            detail = f"Nothing changed, and these tools were denied: {listing(reply.denied)}."
            ending = Ending(cause=Cause.ERROR, detail=detail)
        elif role is None:
            ending = context.cut_short()
        else:
            with own_code.watched(context, "answer"):
                ending, step.result = answer_of(role, reply.text)

    has_news = attempt.notes > context.run.notes_heard
    if has_news and ending.cause is Cause.FINISHED and role and _could_act_on_notes(context, role, step):
        context.run.notes_heard = attempt.notes
    attempt.last_action = activity.last_action
    attempt.said = clip(reply.text, 1000) if reply.cause is Cause.FINISHED else ""
    _add_usage(context.run.spending, step, agent, reply, paid=ending.cause not in UNPAID)
    _keep_reserve(context, agent, [window for window in reply.windows if window.resets_at > output.now])
    if ending.cause in (Cause.ERROR, Cause.TIME_LIMIT) and (spent := context.run.overspent(output.now)):
        ending = Ending(cause=Cause.STOPPED, detail=spent.detail)
    return ending.model_copy(update={"progress": changed if attempt.writes else activity.tools > 0})


def _keep_or_undo(context: JobContext, role: Role[Any] | None, step: Step, reply: Reply) -> bool:
    """Commits what the role may write, and undoes the rest. Returns whether the call changed files."""
    target, workspace, attempt = context.run.target, context.workspace, step.attempts[-1]
    assert attempt.tree
    tree, scope = workspace.tree(), role and role.scope
    start, strayed = workspace.answerable_since(attempt.tree), []
    if tree != start and (scope or not attempt.writes):
        written = map(target.from_folder, workspace.commits.changed_files(start, tree))
        with own_code.watched(context, "scope"):
            strayed = [file for file in written if not (attempt.writes and scope and scope(file))]
    if strayed:
        attempt.strayed = [workspace.leaks.masked(printable(file)) for file in strayed]
        undone = workspace.put_back(start, [*map(target.from_root, strayed)])
        fate = "That was undone" if undone else "In place, that cannot be undone"
        context.lease.log(f"{step.name}: the {step.role} may not change {listing(attempt.strayed)}. {fate}.")
        if attempt.writes:
            tree = workspace.tree()
    if attempt.writes:
        account = reply.text if role and role.answer is str and reply.cause is Cause.FINISHED else ""
        workspace.commit(tree, role.message if role else "", account, squash=bool(scope))
        if workspace.took_agents_history:
            base_branch.follow(context, by_agent=True)
    else:
        workspace.rewind(None if strayed else tree)
    return tree != attempt.tree


def _could_act_on_notes(context: JobContext, role: Role[Any], step: Step) -> bool:
    """Returns True if the call was free to change all of the work. A tester, for one, is not."""
    run, attempt = context.run, step.attempts[-1]
    if not attempt.writes or attempt.strayed:
        return False
    if role.scope is None:
        return True
    files = context.workspace.commits.changed_files(run.work.base, run.work.commit)
    with own_code.watched(context, "scope"):
        return all(role.may_write(run.target.from_folder(file)) for file in files)


def _add_usage(spending: Spending, step: Step, agent: Agent, reply: Reply, *, paid: bool) -> None:
    usage = Usage(calls=int(paid)) + reply.usage
    if conversation := step.conversation:
        conversation.id = reply.conversation or conversation.id
        usage += reply.totals.since(conversation.totals)
        if reply.totals != Usage():
            conversation.totals = reply.totals
    if reply.forget_conversation:
        step.conversation = None
    if paid and not ADAPTERS[agent.kind].reports_cost and reply.usage.cost_usd is None:
        spending.unpriced = sorted({*spending.unpriced, agent.name})
    step.attempts[-1].usage = usage
    spending.usage += usage


def _keep_reserve(context: JobContext, agent: Agent, windows: list[Window]) -> None:
    """Pauses the agent when only its reserved share of a subscription's usage period is left."""
    for window in windows:
        if agent.reserve and window.used >= 1 - agent.reserve - 1e-9:
            used = f"{window.used:.0%} of its {one_line(window.name, 40)} window is used"
            detail = f"{agent.name}: {used}, and {agent.reserve:.0%} is kept in reserve."
            pause = Pause(agent=agent.name, reason=Reason.USAGE_LIMIT, detail=detail, until=window.resets_at)
            context.with_redis(
                partial(admission.report, context.lease, agent, worked=False, over=False, pause=pause)
            )


def _name_left_out(context: JobContext, step: Step) -> None:
    work = context.run.work
    known, work.left_out = work.left_out, context.workspace.left_out()[:MOST_LEFT_OUT]
    if new := [name for name in work.left_out if name not in known]:
        context.lease.log(f"{step.name}: left out of the branch: {listing(new)}.")
