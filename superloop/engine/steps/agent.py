"""Carries out a step that calls an agent. The call's output is all on disk, so any job can conclude it."""

import uuid
from contextlib import suppress
from dataclasses import replace
from typing import Any

from superloop.checks.exec_env import of_workspace
from superloop.engine.calls import prompts, relay
from superloop.engine.calls.follower import OutputFollower
from superloop.engine.calls.invocation import Invocation, schema_of
from superloop.engine.job import own_code
from superloop.engine.job.backup import Snapshots
from superloop.engine.job.context import JobContext
from superloop.engine.steps.agent_result import conclude, invocation_of
from superloop.model.agent import Call, Conversation
from superloop.model.ending import Ending
from superloop.model.errors import Unreachable
from superloop.model.journal import Step
from superloop.model.record import MOST_STAGES, Stage
from superloop.process.command import ExecEnv
from superloop.store import admission
from superloop.workflow.requests import AskAgent
from superloop.workflow.role import Role
from superloop.workspace import known_secrets


def perform(context: JobContext, request: AskAgent, step: Step) -> Ending:
    run, workspace, role, attempt = context.run, context.workspace, request.role, step.attempts[-1]
    invocation = invocation_of(context, step)
    agent, call = invocation.agent, _call(context, invocation, role, step)
    run.record.stages = run.record.stages or [Stage(title=title) for title in role.stages[:MOST_STAGES]]
    exec_env = _environment(context, invocation, call, step)
    if credential := invocation.credential(exec_env.env):
        run.spending.credentials[agent.label] = credential
    known_secrets.remember(run, [*invocation.own_secrets, *known_secrets.of_files(run)])
    invocation.require_sandbox(call, exec_env, context.should_stop)

    notes = context.with_redis(lambda: context.engine.runs.notes(run.id))
    attempt.tree, attempt.writes = workspace.before_call(writes=role.writes), role.writes
    attempt.notes = len(notes)
    with own_code.watched(context, "prompt", own_code.ACTION_SECONDS):
        find = context.engine.runs.get
        prompt = prompts.for_step(run, context.journal, workspace, request, call.schema, notes, find)
    invocation.begin(call, prompt)
    how = f" on {credential}" if credential else ""
    resumed = ", with the resume prompt" if attempt.number > 1 else ""
    context.lease.log(
        f"{step.name}: calling {agent.label}{how} as {role.name}, attempt {attempt.number}{resumed}."
    )
    context.save()

    monitor, seconds = _CallMonitor(context, invocation, role, step), run.job.time_limit
    if run.spending.deadline_at:
        seconds = min(seconds, run.spending.deadline_at - context.now())
    exit_status = invocation.execute(call, exec_env, seconds, monitor.should_stop)
    if exit_status.how != "flooded":
        monitor.follower.catch_up(to_end=True)
    return conclude(context, role, step, exit_status, stalled=monitor.follower.stalled)


class _CallMonitor:
    """Watches a working agent: relays its output, backs its files up, and says when to stop it."""

    def __init__(self, context: JobContext, invocation: Invocation, role: Role[Any], step: Step) -> None:
        self._context, self._invocation, self._step = context, invocation, step
        stall = context.run.settings.stall
        if stall is None:
            stall = invocation.adapter.stall
        self.follower = OutputFollower(invocation.adapter, invocation.transcript, stall, context.lease.emit)
        self._snapshots = Snapshots(context, role)
        # A probe has done its job once the model answers; but a reserve is known only when the call ends.
        self._probing = step.tally.waits > 0 and not invocation.agent.reserve

    def should_stop(self) -> bool:
        context = self._context
        relay.catch_up(context, self._step, self._invocation.transcript)
        if self.follower.gives_up() or context.run.record.is_stuck or context.poll():
            return True
        with suppress(Unreachable):
            if self._probing and self.follower.used_a_tool:
                admission.report(context.lease, self._invocation.agent, worked=True, over=False)
                self._probing = False
        self._snapshots.take_if_due()
        return False


def _call(context: JobContext, invocation: Invocation, role: Role[Any], step: Step) -> Call:
    run, agent = context.run, invocation.agent
    resume = step.conversation is not None and step.conversation.agent == agent.label
    if not resume or step.conversation is None:
        step.conversation = Conversation(agent=agent.label, id=str(uuid.uuid4()))
    return Call(
        agent,
        role.writes,
        step.conversation.id,
        resume,
        schema=schema_of(role),
        schema_file=invocation.schema_file,
        writable=(context.workspace.agents_git_dir, relay.inbox_of(context, step).file.parent),
        tools=role.tools,
        budget=run.settings.max_cost and run.settings.max_cost - (run.usage.cost_usd or 0),
        sandbox=invocation.uses_sandbox,
    )


def _environment(context: JobContext, invocation: Invocation, call: Call, step: Step) -> ExecEnv:
    of_checks = replace(of_workspace(context.run, context.workspace, context.mark), log=context.lease.log)
    of_checks.cwd.mkdir(parents=True, exist_ok=True)  # an earlier call may have removed it
    own = invocation.environment(
        of_checks,
        call,
        step=step.name,
        role=step.role,
        attempt=step.attempts[-1].number,
        conversation=context.workspace.folder / "conversations" / f"{step.position}-{invocation.agent.key}",
    )
    return relay.open_inbox(context, step, own)
