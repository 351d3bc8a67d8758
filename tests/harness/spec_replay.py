"""Replays `spec` over a journal that it fills itself, in milliseconds.

Files and evidence commands are real. A commit is a dict of the files, and OpenSpec's CLI is a few lines
here, so whatever rests on git or on that CLI is also tested on the stack.
"""

import hashlib
import json
import shutil
import subprocess
from datetime import date

from superloop.engine import moves, prompts
from superloop.engine.steps.reading import answer_of
from superloop.model.agent import Agent
from superloop.model.checks import CheckReport, CheckResult
from superloop.model.ending import Cause, Ending
from superloop.model.journal import Attempt, Step
from superloop.model.run import Job, Run, Target
from superloop.model.settings import Settings
from superloop.process.disk import write_whole
from superloop.reports.logs import Logs
from superloop.workflows import WORKFLOWS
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
    """It is also the Desk of the workflow's actions. `cli` changes what OpenSpec does, by step."""

    today, write = date(2030, 1, 1), staticmethod(write_whole)

    def __init__(self, home, goal=GOAL, *, tasks=None, twists=None, files=None, cli=None, **settings):
        self.folder, self.artifacts, self._checkout = home / "work", home / "run/artifacts", home / "checkout"
        self._play, self._cli, self._commits = {"tasks": tasks, "twists": twists or {}}, cli or {}, {}
        self.journal, self.prompts, self.limits = {}, {}, {}
        self._lay_out(
            self.folder, {name: text.encode() for name, text in (files or {"README": "Hi"}).items()}
        )
        base = self._commit()
        self.run = Run(
            id="run",
            goal=goal,
            settings=Settings.model_validate({"workflow": "spec", **settings}),
            target=Target(location="/app"),
            agents={},
            max_calls=150,
            node="node",
            path="",
            run_dir=self.artifacts.parent,
            workspace=self.folder,
            job=Job(step="prepare", role="prepare", time_limit=0),
            created_at=0,
            base=base,
            commit=base,
        )
        while not isinstance(move := WORKFLOWS["spec"].replay(self.run, self.journal), moves.Outcome):
            self._make(move)
        self.outcome, self.view = move, WORKFLOWS["spec"].view(self.run, self.journal)
        self.routes = Logs(self.run, self.journal, self.view).routes

    @property
    def path(self):
        return [f"{route['from_agent_type']}>{route['to_agent_type']}" for route in self.routes]

    @property
    def markers(self):
        return [route["failure_reason"] for route in self.routes if route["failure_reason"]]

    @property
    def files(self):
        return self._commits[self.run.commit]

    def calls(self, role):
        return [name for name, step in self.journal.items() if step.role == role]

    def report(self, name):
        return json.loads((self.artifacts / name).read_text())

    def changed_since(self, commit):
        then, now = self._commits[commit], self._read()
        return sorted(name for name in {*then, *now} if then.get(name) != now.get(name))

    def patch_since(self, commit, files):
        return "\n".join(files).encode()

    def put_back(self, commit, files):
        self._lay_out(self.folder, self._blend(self._read(), self._commits[commit], files))
        return True

    def _make(self, move):
        attempt = Attempt(number=1, started_at=len(self.journal), commit=self.run.commit)
        step = Step(name=move.name, role="code", position=len(self.journal), done=True, attempts=[attempt])
        match move:
            case moves.AskAgent():
                self._ask(move, step)
            case moves.RunCommands():
                step.result = self._commands(move).model_dump(mode="json")
            case moves.Act():
                step.result = json.loads(json.dumps(move.action(self)))
        attempt.ending, attempt.counted_as = Ending(cause=Cause.FINISHED), "success"
        step.commit = self.run.commit = self._commit()
        self.journal[step.name] = step

    def _ask(self, move, step):
        role, attempt = move.role, step.attempts[0]
        template = prompts.templates(role.template.parent).get_template(role.template.name)
        shared = {"role": role, "goal": self.run.goal, "settings": self.run.settings}
        prompt = template.render(
            **move.inputs, **shared, diff=lambda since: " ".join(self.changed_since(since))
        )
        self.prompts[step.name], self.limits[role.name] = prompt, role.time_limit
        ending, step.result = answer_of(
            role, spec_agent.act(self._play, self.folder, step.name, role.name, prompt)
        )
        assert ending.cause is Cause.FINISHED, ending.detail
        step.role, attempt.agent = role.name, Agent(name="script", kind="command")
        attempt.strayed = [
            f for f in self.changed_since(self.run.commit) if not (role.writes and role.scope(f))
        ]
        if attempt.strayed:
            self.put_back(self.run.commit, attempt.strayed)

    def _commands(self, move):
        commit, results = move.at or self.run.commit, []
        if move.purpose != "edit":
            self._lay_out(self._checkout, self._blend(self._commits[commit], self.files, move.overlay))
        for command in move.commands:
            script, folder = command, self._checkout
            if move.purpose == "edit":
                usual = next(script for words, script in OPENSPEC.items() if words in command)
                script, folder = self._cli.get(move.name, usual), self.folder
            done = subprocess.run(script, shell=True, cwd=folder, capture_output=True, text=True)
            said = (done.stdout + done.stderr).strip()
            results.append(CheckResult(command=command, exit_code=done.returncode, output=said, seconds=5))
        return CheckReport(commit=commit, results=results)

    def _read(self):
        files = (file for file in self.folder.rglob("*") if file.is_file())
        return {str(file.relative_to(self.folder)): file.read_bytes() for file in files}

    def _commit(self):
        files = self._read()
        self._commits[name := hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()] = files
        return name

    @staticmethod
    def _blend(onto, source, names):
        kept = {name: data for name, data in onto.items() if name not in names}
        return kept | {name: source[name] for name in names if name in source}

    @staticmethod
    def _lay_out(folder, files):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
