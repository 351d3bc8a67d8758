"""A step that calls an agent. All that the call leaves is on disk, so any job can conclude it."""

import json
import uuid
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from superloop.agents import ADAPTERS
from superloop.engine import prompts
from superloop.engine.hold import Hold
from superloop.engine.moves import AskAgent
from superloop.engine.policy import STRIKES
from superloop.engine.shell import site_of
from superloop.engine.steps.checks import cut_short
from superloop.engine.steps.follow import Follower
from superloop.engine.steps.reading import activity_of, answer_of, ending_of
from superloop.model.agent import Agent, Call, Conversation, Output, Reply, Usage
from superloop.model.ending import Cause, Ending
from superloop.model.journal import Step
from superloop.model.role import Role
from superloop.model.text import clip, listing
from superloop.process import command as supervised
from superloop.process.command import Lines, Site, Transcript, tail
from superloop.process.environment import allowed

ANSWER_BYTES = 256_000
UNPAID = {Cause.USAGE_LIMIT, Cause.UNAVAILABLE, Cause.CONVERSATION_LOST}


def perform(hold: Hold, request: AskAgent, step: Step) -> Ending:
    run, role, attempt = hold.run, request.role, step.attempts[-1]
    on_last_strike = step.tally.strikes == STRIKES - 1
    agent = run.fallback if on_last_strike and run.fallback else run.agents[role.name]
    adapter, transcript = ADAPTERS[agent.kind], Transcript(run.transcript_of(step))

    if not role.writes:
        hold.rewind()
    attempt.tree = hold.workspace.tree()
    call = replace(_call(agent, role, step, transcript), writable=(hold.workspace.history,), tools=role.tools)
    transcript.begin(adapter.prompt(prompts.render(hold, request, step, call.schema)))
    if call.schema:
        call.schema_file.write_text(call.schema)

    attempt.agent, attempt.writes = agent, role.writes
    resumed = ", with the resume prompt" if attempt.number > 1 else ""
    hold.lease.say(f"{step.name}: calling {agent.label} as {role.name}, attempt {attempt.number}{resumed}.")
    hold.save()

    stall = adapter.stall if run.settings.stall is None else run.settings.stall
    follower = Follower(adapter, transcript, stall, hold.lease.emit)
    supervised.run(
        [*agent.command, *adapter.argv(call)],
        _site(hold, step, call, transcript),
        transcript,
        run.job.time_limit,
        lambda: follower.gives_up() or hold.should_stop(),
    )
    follower.catch_up(to_end=True)
    return conclude(hold, role, step, stalled=follower.stalled)


def conclude(hold: Hold, role: Role[Any] | None, step: Step, *, stalled: bool = False) -> Ending:
    """Reads the call's transcript, commits its work, and adds up what it cost."""
    attempt, transcript = step.attempts[-1], Transcript(hold.run.transcript_of(step))
    assert attempt.agent
    adapter = ADAPTERS[attempt.agent.kind]
    output = Output(
        lambda: Lines(transcript.stdout).read(to_end=True),
        tail(transcript.stdout, ANSWER_BYTES),
        tail(transcript.stderr, 8000),
        transcript.exit(),
        hold.now(),
    )
    reply, activity = adapter.reply(output), activity_of(adapter, output)
    hold.save()  # a job whose token has gone stale must not get as far as a commit
    changed = _keep_or_undo(hold, role, step)

    ending = ending_of(attempt.agent, reply, output, activity, stalled=stalled) or cut_short(hold)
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
    return ending.model_copy(update={"progress": changed if attempt.writes else activity.tools > 0})


def _call(agent: Agent, role: Role[Any], step: Step, transcript: Transcript) -> Call:
    resume = step.conversation is not None and step.conversation.agent == agent.label
    if not resume or step.conversation is None:
        step.conversation = Conversation(agent=agent.label, id=str(uuid.uuid4()))
    schema = json.dumps(role.answer.model_json_schema()) if issubclass(role.answer, BaseModel) else None
    return Call(agent, role.writes, step.conversation.id, resume, schema, transcript.folder / "schema.json")


def _site(hold: Hold, step: Step, call: Call, transcript: Transcript) -> Site:
    adapter = ADAPTERS[call.agent.kind]
    site = site_of(hold.run, hold.run.workspace, hold.workspace.folder / "venv", hold.mark)
    site.cwd.mkdir(parents=True, exist_ok=True)  # an earlier call may have removed it
    protocol = {
        "SUPERLOOP_STEP": step.name,
        "SUPERLOOP_ROLE": step.role,
        "SUPERLOOP_ATTEMPT": str(step.attempts[-1].number),
        "SUPERLOOP_PROMPT_FILE": str(transcript.stdin),
        **({"SUPERLOOP_SCHEMA_FILE": str(call.schema_file)} if call.schema else {}),
    }
    return replace(site, env={**allowed(adapter.inherits), **site.env, **adapter.sets, **protocol})


def _keep_or_undo(hold: Hold, role: Role[Any] | None, step: Step) -> bool:
    """Commits what the role may write, and undoes the rest. Returns whether the call changed files."""
    target, workspace, attempt = hold.run.target, hold.workspace, step.attempts[-1]
    workspace.clear_locks()
    tree, scope = workspace.tree(), role and role.scope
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
    step.attempts[-1].usage = usage
    hold.run.usage += usage
