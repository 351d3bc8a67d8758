"""Has a workflow's judge look at an ended run again. No job can hold such a run, so this process calls it."""

import json
import time
import uuid
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from superloop.agents import ADAPTERS
from superloop.engine import prompts
from superloop.engine.engine import Engine
from superloop.engine.shell import Shell, site_of
from superloop.engine.steps import agent as calls
from superloop.engine.steps import launch, time_limit
from superloop.engine.steps.reading import activity_of, answer_of, ending_of
from superloop.model.agent import Call, Usage
from superloop.model.checks import CheckReport
from superloop.model.ending import Cause
from superloop.model.errors import Problem
from superloop.model.view import Judge
from superloop.process import command as supervised
from superloop.process.command import Transcript
from superloop.workspace import checkout, delivered
from superloop.workspace.git import Git


def opinion(
    engine: Engine, shell: Shell, judge: Judge, report: CheckReport, source: Path | None
) -> tuple[CheckReport, Usage]:
    """Of the report's commit in the repository `source`, or with none, of an in-place run's folder."""
    run, role = shell.run, judge.role
    root = shell.logs / "judged" / run.workspace.name if source else run.workspace
    if source:
        checkout.clone(Git(root), source, report.commit, run.target)
    agent = run.agents[role.name]
    adapter, own = ADAPTERS[agent.kind], launch.own_variables(engine.home, run, agent)
    folder = run.run_dir / "transcripts" / f"result-{engine.redis.now():.0f}-{uuid.uuid4().hex[:4]}"
    transcript = Transcript(folder, launch.secrets_of(run, agent, own))
    assert issubclass(role.answer, BaseModel)
    schema = json.dumps(role.answer.model_json_schema())
    call = Call(agent, False, str(uuid.uuid4()), False, schema, folder / "schema.json")

    patch = b""
    with suppress(Problem):  # the history of an in-place run may have been cleaned
        patch = delivered.diff_so_far(run, engine.workspace(run), "--stat", "--patch")
    transcript.begin(
        adapter.prompt(prompts.for_judge(run, judge, schema, engine.runs.notes(run.id), report, patch))
    )
    call.schema_file.write_text(schema)
    site = site_of(run, root, shell.logs / "venv", shell.mark)
    site = launch.equipped(site, call, transcript, own, step="result", role=role.name, attempt=1)
    shell.say(f"Calling {agent.label} as {role.name}.")
    argv = [*agent.command, *adapter.argv(call)]
    ended = supervised.run(argv, site, transcript, time_limit(run.settings, role), shell.should_stop)

    output = calls.output_of(transcript, ended, time.time())
    reply = adapter.reply(output)
    usage = Usage(calls=1) + reply.usage + reply.totals
    ending = ending_of(agent, reply, output, activity_of(adapter, output), stalled=False)
    answer = None
    if ending and ending.cause is Cause.FINISHED:
        ending, answer = answer_of(role, reply.text)
    if answer is None:
        objections = [f"{role.name} gave no verdict. {ending.detail if ending else 'It was killed.'}"]
    else:
        objections = judge.objections(role.answer.model_validate_json(json.dumps(answer)))
    return report.model_copy(update={"objections": objections, "judged_by": role.name}), usage
