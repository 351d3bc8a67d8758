"""Asks a workflow's judge, a read-only agent, to review an ended run again for `superloop result`."""

import time
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from superloop.checks.exec_env import of_scratch
from superloop.checks.shell import Shell
from superloop.engine.calls import prompts
from superloop.engine.calls.invocation import Invocation, schema_of, time_limit
from superloop.engine.calls.output import activity_of, answer_of, ending_of
from superloop.engine.engine import Engine
from superloop.model.agent import Call, Usage
from superloop.model.checks import CheckReport
from superloop.model.ending import Cause
from superloop.model.errors import Problem
from superloop.workflow.role import parse_result
from superloop.workflow.view import Judge
from superloop.workspace import checkout, published
from superloop.workspace.workspace import branch_of


def opinion(
    engine: Engine, shell: Shell, judge: Judge, report: CheckReport, source: Path | None
) -> tuple[CheckReport, Usage]:
    """Judges the report's commit in the repository `source` or, with none, an in-place run's folder."""
    run, role, root = shell.run, judge.role, shell.run.placement.workspace
    if source:
        root = shell.logs / "judged" / root.name
        checkout.make(shell.git.at(root), source, report.commit, run.target, branch_of(run))
    folder = run.placement.run_dir / "transcripts" / f"result-{engine.redis.now():.0f}-{uuid.uuid4().hex[:4]}"
    agent = run.agents[role.name]
    invocation = Invocation(engine.home, run, agent, folder)
    call = Call(
        agent,
        writes=False,
        conversation=str(uuid.uuid4()),
        resume=False,
        schema=schema_of(role),
        schema_file=invocation.schema_file,
        sandbox=invocation.uses_sandbox,
    )

    patch = b""
    with suppress(Problem):  # the history of an in-place run may have been cleaned
        patch = published.diff_so_far(run, engine.workspace(run), "--stat", "--patch")
    invocation.begin(
        call, prompts.for_judge(run, judge, call.schema, engine.runs.notes(run.id), report, patch)
    )
    history = source or engine.workspace(run).history
    of_checks = replace(of_scratch(run, root, shell.logs / "venv", history, shell.mark), log=shell.log)
    exec_env = invocation.environment(of_checks, call, step="result", role=role.name, attempt=1)
    invocation.require_sandbox(call, exec_env, shell.should_stop)
    shell.log(f"Calling {agent.label} as {role.name}.")
    exit_status = invocation.execute(call, exec_env, time_limit(run.settings, role), shell.should_stop)

    output = invocation.output(exit_status, time.time())
    reply = invocation.reply(output)
    ending = ending_of(agent, reply, output, activity_of(invocation.adapter, output), stalled=False)
    invocation.mask_on_disk()
    answer = None
    if ending and ending.cause is Cause.FINISHED:
        ending, answer = answer_of(role, reply.text)
    if answer is None:
        objections = [f"{role.name} gave no verdict. {ending.detail if ending else 'It was killed.'}"]
    else:
        objections = judge.objections(parse_result(role.answer, answer))
    usage = Usage(calls=1) + reply.usage + reply.totals
    return report.model_copy(update={"objections": objections, "judged_by": role.name}), usage
