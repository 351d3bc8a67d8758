"""Valid answers for the roles of `diagnose`, and a scripted agent that gives them.

Its project's `app` holds the word "broken". Every hypothesis is true unless a test says otherwise.
"""

import json
import os
import subprocess
from fnmatch import fnmatch

from superloop.workflow.simulation import Simulation
from superloop.workflows.diagnose import WORKFLOW
from tests.harness.script import say

CHECK = "grep -q mended app"
PROJECT = {"app": "broken\n", "other": "fine\n"}
PRELUDE = r"""
probes=$(sed -n 's/^Only files in `\([^`]*\)\/`.*/\1/p' "$prompt")
record=$(echo docs/hypo-driven-ps/*)
probe() { mkdir -p "$probes"; echo "$1" > "$probes/probe.sh"; }
regression() { mkdir -p tests; echo "$1" > tests/regression.sh; }
"""


def triage(**fields):
    texts = dict.fromkeys(["digest", "error", "reproduction", "recent_changes"], "It is broken.")
    lists = {name: [] for name in ("leads", "success_commands", "suite_commands")}
    return texts | lists | {"fails_one_in": 1, "language": "English"} | fields


def entry(id="", **fields):
    texts = {"description": "A suspect", "criterion": "It shows", "why": "It is cheap", "how": "Look"}
    return texts | {"id": id, "likelihood": "high", "difficulty": "low", "state": "pending"} | fields


def ranking(*entries, **fields):
    """An entry may be just its id, which is empty for a new one."""
    hypotheses = [entry(each) if isinstance(each, str) else each for each in entries]
    framing = {"symptom": "It is broken.", "criterion": "It is mended."}
    return framing | {"insight": "An insight.", "hypotheses": hypotheses, "architecture": ""} | fields


def diagnosis(verdict="true", **fields):
    texts = {"digest": f"Found {verdict}.", "probe": "true", "evidence": "Output.", "fix": "Mend it."}
    return texts | {"verdict": verdict, "costs": [], "outside_cause": False, "bad_data": False} | fields


def review(decision="approve", **fields):
    verdict = {"decision": decision, "digest": f"I {decision}.", "issues": [], "costs": []}
    return verdict | {"bad_data": False, "solves_symptom": True} | fields


def repair(**fields):
    test = {"regression": "sh tests/regression.sh", "test_files": ["tests/regression.sh"]}
    return test | {"digest": "Mended.", "account": "One word.", "fix_files": ["app"]} | fields


def probed(verdict="true", probe=None, **fields):
    """Shell that writes a probe, by default one that agrees with the verdict, and answers."""
    body = probe or ("exit 0" if verdict == "true" else "exit 1")
    answer = say(diagnosis(verdict, probe="sh PROBES/probe.sh", **fields))
    return f"probe '{body}'; {answer} | sed \"s|PROBES|$probes|\""


def mended(change="echo mended > app", test=CHECK, **fields):
    return f"regression '{test}'; {change}; {say(repair(**fields))}"


def remedied(change="echo Because. > answer.md", **fields):
    answer = repair(regression="", test_files=[], fix_files=["answer.md"]) | fields
    return f"{change}; {say(answer)}"


UNTESTABLE = {
    "*/triage*": triage(untestable=True),
    "*-review*": review(untestable=True),
    "*/diagnostic*": diagnosis(probe=""),
    "*/repair*": remedied(),
}


def _bodies(steps):
    """`steps` maps step names, as shell patterns, to shell or to an answer. The first that fits is used."""
    defaults = {
        "*/triage*": triage(),
        "*/frame*": ranking(""),
        "*/rerank*": ranking(),
        "*-review*": review(),
        "*/diagnostic*": probed(),
        "*/repair*": mended(),
    }
    every = [*(steps or {}).items(), *defaults.items()]
    return [(name, body if isinstance(body, str) else say(body)) for name, body in every]


def team(script, steps=None):
    cases = "".join(f"{name}) {body};;\n" for name, body in _bodies(steps))
    return script(f'{PRELUDE}\ncase "$SUPERLOOP_STEP" in\n{cases}esac')


class Played:
    """A diagnosis that the same team has played to its end, with no stack. Where it asks, the user stops."""

    def __init__(self, home, steps=None, *, version=None, files=PROJECT, choices=None, **settings):
        self._steps, self._prompt = steps, home / "prompt"
        settings = {"workflow": "diagnose", "topic": "bug", "autonomous": True, "check": [CHECK]} | settings
        choices = {"R01/empty-board": "stop", "R01/architecture": "stop"} | (choices or {})
        simulation = Simulation(home, "Mend it", self._agent, files=files, choices=choices, **settings)
        self.replay = simulation.play(WORKFLOW, version)
        self.evidence = self.replay.evidence
        delivered = simulation.workdir.commits[simulation.run.work.commit]
        self.files = {name: data.decode() for name, data in delivered.items()}
        self.prompts = {call.step: call.prompt for call in simulation.calls}
        self.reviews = [step for step in self.prompts if "-review" in step]

    def recorded(self, part):
        (text,) = [text for name, text in self.files.items() if name.endswith(part)]
        return text

    def _agent(self, call):
        self._prompt.write_text(call.prompt)
        body = next(body for name, body in _bodies(self._steps) if fnmatch(call.step, name))
        env = os.environ | {"prompt": str(self._prompt)}
        return json.loads(subprocess.check_output(PRELUDE + body, shell=True, cwd=call.folder, env=env))


def hardening(change):
    answer = repair(regression="sh tests/guard.sh", test_files=["tests/guard.sh"], fix_files=["guard", "app"])
    return {
        "R01/diagnostic": probed(bad_data=True),
        "R01/diagnostic-review": review(bad_data=True),
        "R01/harden": f"echo 'test -f guard' > tests/guard.sh; {change}; {say(answer)}",
    }


def steps_of(agent):
    return [call.step for call in agent.calls()]


def prompt_of(agent, step):
    return [call.prompt for call in agent.calls() if call.step == step][-1]


def recorded(repo, run, part):
    """A file of the record on the run's branch, by how its path ends."""
    (name,) = [file for file in repo.files(run.work.branch) if file.endswith(part)]
    return repo.read(run.work.branch, name)


def titles(markdown):
    return [line.removeprefix("## ") for line in markdown.splitlines() if line.startswith("## ")]
