"""The calls and prompt bytes of each workflow's smallest run. `spec` needs `.ci/install-clis`."""

import os
from functools import partial
from pathlib import Path
from shutil import which

from bench.speed.rig import DONE, Row
from tests.harness import diagnose
from tests.harness.script import Script, say
from tests.harness.spec_agent import SMALL
from tests.stack.test_spec import GOAL, playing

NODE, OPENSPEC = which("node"), Path(__file__).parents[2] / ".agent-clis/node_modules/.bin/openspec"
SPEC_CALLS, SPEC_BYTES = 4, 24_000


def prompts(rig):
    for name, program in {"node": NODE, "openspec": OPENSPEC}.items():
        Path(os.environ["PATH"], name).symlink_to(program)
    rig.repo.commit(diagnose.PROJECT)
    node, script = rig.node(), partial(Script, rig.folder)
    plan = {"stages": [], "checks": [DONE], "why_none_can_fail": ""}
    approval = say({"accept": True, "score": 9, "issues": [], "suggestions": []})
    team = partial(script, "touch done", planner=say(plan), reviewer=approval)
    small = playing(twists={"init/*": {"answer": {"small_task": SMALL}}})
    runs = {
        "`task`, with a failing check": (team(), {"check": DONE}),
        "`task`, with no check": (team(), {}),
        "`review`": (team(), {"workflow": "review"}),
        "`diagnose`": (diagnose.team(script), {"workflow": "diagnose", "autonomous": True}),
        "`spec`": (script(f'{small} < "$prompt"'), {"workflow": "spec", "goal": GOAL}),
    }
    for name, (agent, options) in runs.items():
        run = node.run(rig.repo, agent, **options)
        assert run.status == "COMPLETED", node.log(run)
        calls, size = len(agent.calls()), sum(len(call.prompt.encode()) for call in agent.calls())
        is_spec = options.get("workflow") == "spec"
        yield Row(
            f"The smallest {name}",
            f"Calls: {calls}. Prompts: {size / 1000:.1f} KB",
            f"{SPEC_CALLS} calls, {SPEC_BYTES // 1000} KB" if is_spec else "None",
            not is_spec or (calls <= SPEC_CALLS and size <= SPEC_BYTES),
        )
