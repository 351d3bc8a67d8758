"""A step that calls an agent. All that the call leaves is on disk, so any job can conclude it."""

from contextlib import suppress
from functools import partial
from typing import Any

from superloop.agents import ADAPTERS
from superloop.engine import prompts
from superloop.engine.backup import Snapshots
from superloop.engine.hold import Hold
from superloop.engine.moves import AskAgent
from superloop.engine.steps import launch, relay
from superloop.engine.steps.checks import cut_short
from superloop.engine.steps.follow import Follower
from superloop.engine.steps.reading import activity_of, answer_of, ending_of
from superloop.model.agent import Agent, Output, Pause, Reply, Usage, Window
from superloop.model.ending import Cause, Ending, Exit
from superloop.model.errors import Unreachable
from superloop.model.journal import Step
from superloop.model.record import MOST_STAGES, Stage
from superloop.model.role import Role
from superloop.model.status import Reason
from superloop.model.text import clip, listing, one_line
from superloop.process import command as supervised
from superloop.process.command import Transcript
from superloop.store import turns

ANSWER_BYTES = 256_000
UNPAID = {Cause.USAGE_LIMIT, Cause.UNAVAILABLE, Cause.CONVERSATION_LOST}


def perform(hold: Hold, request: AskAgent, step: Step) -> Ending:
    run, role, attempt = hold.run, request.role, step.attempts[-1]
    assert attempt.agent
    agent, adapter = attempt.agent, ADAPTERS[attempt.agent.kind]
    call, transcript = launch.call_of(hold, agent, role, step), launch.transcript_of(hold, step, agent)
    run.record.stages = run.record.stages or [Stage(title=title) for title in role.stages[:MOST_STAGES]]
    site = launch.site_for(hold, step, call, transcript)
    if credential := launch.credential(agent, site):
        run.credentials[agent.label] = credential

    notes = hold.patiently(lambda: hold.engine.runs.notes(run.id))
    attempt.tree, attempt.writes = hold.tree(), role.writes
    if not role.writes and attempt.tree != hold.workspace.tree_of(run.commit):
        hold.rewind()
        attempt.tree = hold.tree()
    transcript.begin(adapter.prompt(prompts.render(hold, request, step, call.schema, notes)))
    if call.schema:
        call.schema_file.write_text(call.schema)
    how = f" on {credential}" if credential else ""
    resumed = ", with the resume prompt" if attempt.number > 1 else ""
    hold.lease.say(
        f"{step.name}: calling {agent.label}{how} as {role.name}, attempt {attempt.number}{resumed}."
    )
    hold.save()

    stall = adapter.stall if run.settings.stall is None else run.settings.stall
    follower, snapshots = Follower(adapter, transcript, stall, hold.lease.emit), Snapshots(hold, role)
    # A probe has done its job once the model answers; but a reserve is known only when the call ends.
    probing = step.tally.waits > 0 and not agent.reserve

    def attend() -> bool:
        nonlocal probing
        relay.catch_up(hold, step, transcript)
        if follower.gives_up() or run.record.is_stuck or hold.attend():
            return True
        with suppress(Unreachable):
            if probing and follower.used_a_tool:
                turns.report(hold.lease, agent, worked=True, over=False)
                probing = False
        snapshots.take_if_due()
        return False

    seconds = min(run.job.time_limit, run.deadline_at - hold.now()) if run.deadline_at else run.job.time_limit
    ended = supervised.run([*agent.command, *adapter.argv(call)], site, transcript, seconds, attend)
    if ended.how != "flooded":
        follower.catch_up(to_end=True)
    ending = conclude(hold, role, step, ended, stalled=follower.stalled)
    run.notes_heard = len(notes) if ending.cause is Cause.FINISHED else run.notes_heard
    return ending


def conclude(
    hold: Hold, role: Role[Any] | None, step: Step, ended: Exit | None = None, *, stalled: bool = False
) -> Ending:
    """Reads the call's transcript, commits its work, and adds up what it cost."""
    attempt = step.attempts[-1]
    assert attempt.agent
    adapter, transcript = ADAPTERS[attempt.agent.kind], launch.transcript_of(hold, step, attempt.agent)
    output = output_of(transcript, ended or transcript.exit(), hold.now())
    relay.catch_up(hold, step, transcript)
    reply, activity = adapter.reply(output), activity_of(adapter, output)
    hold.save()  # a job whose token has gone stale must not get as far as a commit
    changed = _keep_or_undo(hold, role, step)

    ending = (
        relay.gave_up(hold)
        or ending_of(attempt.agent, reply, output, activity, stalled=stalled)
        or cut_short(hold)
    )
    if ending.cause is Cause.FINISHED:
        if attempt.writes and reply.denied and not changed:
            detail = f"Nothing changed, and these tools were denied: {listing(reply.denied)}."
            ending = Ending(cause=Cause.ERROR, detail=detail)
        elif role is None:
            ending = cut_short(hold)
        else:
            ending, step.result = answer_of(role, reply.text)

    attempt.last_action = activity.last_action
    attempt.said = clip(reply.text, 1000) if reply.cause is Cause.FINISHED else ""
    _account(hold, step, reply, paid=ending.cause not in UNPAID)
    _keep_reserve(hold, attempt.agent, [window for window in reply.windows if window.resets_at > output.now])
    if ending.cause in (Cause.ERROR, Cause.TIME_LIMIT) and (spent := hold.run.cut_off(output.now)):
        ending = Ending(cause=Cause.STOPPED, detail=spent)
    return ending.model_copy(update={"progress": changed if attempt.writes else activity.tools > 0})


def output_of(transcript: Transcript, ended: Exit, now: float) -> Output:
    return Output(
        lambda: () if ended.how == "flooded" else transcript.lines(transcript.stdout).read(to_end=True),
        transcript.tail(transcript.stdout, ANSWER_BYTES),
        transcript.tail(transcript.stderr, 8000),
        ended,
        now,
    )


def _keep_reserve(hold: Hold, agent: Agent, windows: list[Window]) -> None:
    for window in windows:
        if agent.reserve and window.used >= 1 - agent.reserve - 1e-9:
            used = f"{window.used:.0%} of its {one_line(window.name, 40)} window is used"
            detail = f"{agent.name}: {used}, and {agent.reserve:.0%} is kept in reserve."
            pause = Pause(agent=agent.name, reason=Reason.USAGE_LIMIT, detail=detail, until=window.resets_at)
            hold.patiently(partial(turns.report, hold.lease, agent, worked=False, over=False, pause=pause))


def _keep_or_undo(hold: Hold, role: Role[Any] | None, step: Step) -> bool:
    """Commits what the role may write, and undoes the rest. Returns whether the call changed files."""
    target, workspace, attempt = hold.run.target, hold.workspace, step.attempts[-1]
    workspace.clear_locks()
    tree, scope = workspace.tree() if attempt.writes else hold.tree(), role and role.scope
    if tree != attempt.tree and (scope or not attempt.writes):
        written = map(target.from_folder, workspace.changed_files(attempt.tree, tree))
        attempt.strayed = [file for file in written if not (attempt.writes and scope and scope(file))]
    if attempt.strayed:
        fate = "In place, that cannot be undone" if workspace.in_place else "That was undone"
        hold.lease.say(f"{step.name}: the {step.role} may not change {listing(attempt.strayed)}. {fate}.")
        if not attempt.writes:
            hold.rewind()
        elif not workspace.in_place:
            workspace.put_back(f"{attempt.tree}", [*map(target.from_root, attempt.strayed)])
            tree = workspace.tree()
    if attempt.writes:
        hold.commit(tree, role.message if role else "", squash=bool(scope))
    return tree != attempt.tree


def _account(hold: Hold, step: Step, reply: Reply, *, paid: bool) -> None:
    usage = Usage(calls=int(paid)) + reply.usage
    if step.conversation:
        step.conversation.id = reply.conversation or step.conversation.id
        new = reply.totals.since(step.conversation.totals)
        step.conversation.totals = reply.totals if reply.totals != Usage() else step.conversation.totals
        usage += new
    if reply.forget_conversation:
        step.conversation = None
    agent = step.attempts[-1].agent
    if paid and agent and not ADAPTERS[agent.kind].reports_cost:
        hold.run.unpriced = sorted({*hold.run.unpriced, agent.name})
    step.attempts[-1].usage = usage
    hold.run.usage += usage
