"""Plays `spec` in the test kit, in milliseconds.

OpenSpec's CLI is a few lines here, so whatever rests on that CLI is also tested on the stack.
"""

import json

from superloop.model.journal import StepKind
from superloop.reports.logs import Logs
from superloop.workflow import registry
from superloop.workflow.simulation import Simulation
from tests.harness import spec_agent

GOAL = "Goal: add files. Acceptance: the files are there."
OPENSPEC = {
    "command -v openspec": "echo /bin/openspec",
    " init ": "mkdir -p openspec; echo 'schema: spec-driven' > openspec/config.yaml",
    " new change ": f"mkdir -p {spec_agent.CHANGE}; echo made > {spec_agent.CHANGE}/.openspec.yaml",
    " validate ": "true",
    " archive ": f"mkdir -p openspec/changes/archive; mv {spec_agent.CHANGE} openspec/changes/archive",
}


class Replay:
    """`cli` changes what OpenSpec does, by step."""

    def __init__(
        self, home, goal=GOAL, *, tasks=None, twists=None, files=None, cli=None, version=None, **settings
    ):
        self._play, self._cli = {"tasks": tasks, "twists": twists or {}}, cli or {}
        files = files or {"README": "Hi"}
        played = Simulation(
            home, goal, self._agent, files=files, shell=self._shell, workflow="spec", **settings
        )
        replay = played.play(registry.get("spec"), version)
        self.outcome, self.evidence, self.view = replay.instruction, replay.evidence, replay.view
        self.journal, self.artifacts = played.journal, played.workdir.artifacts
        self.files = played.workdir.commits[played.run.work.commit]
        self.prompts = {call.step: call.prompt for call in played.calls}
        self.limits = {call.role.name: call.role.time_limit for call in played.calls}
        self.routes = Logs(played.run, played.journal, self.view).routes

    @property
    def path(self):
        return [f"{route['from_agent_type']}>{route['to_agent_type']}" for route in self.routes]

    @property
    def markers(self):
        return [route["failure_reason"] for route in self.routes if route["failure_reason"]]

    def calls(self, role):
        return [name for name, step in self.journal.items() if step.role == role]

    def report(self, name):
        return json.loads((self.artifacts / name).read_text())

    def _agent(self, call):
        return json.loads(spec_agent.act(self._play, call.folder, call.step, call.role.name, call.prompt))

    def _shell(self, request, command):
        if request.kind is not StepKind.EDIT:
            return command
        usual = next(script for words, script in OPENSPEC.items() if words in command)
        return self._cli.get(request.name, usual)
