"""A scripted agent for `spec`. It is honest, but for the twists in its play.

A play has `tasks`, taskSplit's answer, and `twists`: by a glob of step names, `sh` to run after the
honest work, and `answer`, the fields to say in place of the true ones. Subtask T1 makes T1.txt.
"""

import json
import os
import re
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

CHANGE = "openspec/changes/add-files"
PLACES = {
    "openspec_change": CHANGE,
    "openspec_proposal": f"{CHANGE}/proposal.md",
    "openspec_design": f"{CHANGE}/design.md",
    "openspec_specs": f"{CHANGE}/specs",
    "openspec_tasks": f"{CHANGE}/tasks.md",
}
DELTA = """## Purpose

Gives the project one more small text file, which a test can then look for.

## ADDED Requirements

### Requirement: File {0}
The project SHALL have {0}.txt.

#### Scenario: {0} is there
- **WHEN** the project is checked out
- **THEN** {0}.txt exists
"""
SINGLE = {"subject": "Make T1.txt", "openspec_scenarios": ["T1 is there"]}
SMALL = SINGLE | {"feasibility_score": 90, "completeness_score": 90}


def task(name, *needs, criteria=("AC-1",), **fields):
    return {
        "task_id": name,
        "description": f"Make {name}.txt",
        "dependencies": needs,
        "acceptance_criteria": criteria,
        "openspec_task": f"1.{name[1:]}",
        "openspec_scenarios": [f"{name} is there"],
        **fields,
    }


def declared(**paths):
    """All that execute-dev owes for T1, with `paths` in place of the true ones. None leaves one out."""
    every = PLACES | {"implementation": "T1.txt"} | paths
    return [{"artifact_type": kind, "path": path} for kind, path in every.items() if path is not None]


def proof(*commands, criterion="AC-1", **fields):
    return {"criterion": criterion, "status": "passed", "commands": commands, **fields}


def develop(folder, name):
    tasks, line = folder / PLACES["openspec_tasks"], f"- [x] 1.{name[1:]} Make {name}.txt\n"
    files = {
        f"{name}.txt": "made\n",
        PLACES["openspec_proposal"]: "## Why\n\nThe project lacks files.\n\n## What Changes\n\n- Add them.\n",
        PLACES["openspec_design"]: "## Decisions\n\nOne file a subtask.\n",
    }
    if name != "mend":
        files[PLACES["openspec_tasks"]] = (tasks.read_text() if tasks.exists() else "").replace(
            line, ""
        ) + line
        files[f"{CHANGE}/specs/file-{name.lower()}/spec.md"] = DELTA.format(name)
    for file, text in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(text)
    return {
        "implementation_summary": f"Made {name}.txt.",
        "self_review": {"summary": "It is there."},
        "status": "completed",
        "artifacts": declared(implementation=f"{name}.txt"),
    }


def honest(play, folder, role, prompt):
    subtask = re.search(r"## This subtask: (\w+),.*?Its criteria:\n\n(.*?)\n\n", prompt, re.DOTALL)
    if role == "execute-dev":
        return develop(folder, subtask[1])
    if role == "execute-test":
        ids = re.findall(r"^- (\S+):", subtask[2], re.MULTILINE)
        proofs = [proof(f"test -f {subtask[1]}.txt", criterion=name) for name in ids]
        return {"pass": True, "acceptance_results": proofs}
    return {
        "execute-init": {"change_id": "add-files", "write_scope": {"allowed_roots": ["."]}},
        "evaluation": {"feasibility_score": 70, "completeness_score": 80, "pass": True},
        "taskPerfect": {"task_description": "Make small files.", "acceptance_criteria": []},
        "taskSplit": {"tasks": play.get("tasks") or [task("T1")]},
        "result-agent": {"decision": "accept", "final_acceptance_score": 92},
    }[role]


def act(play, folder, step, role, prompt):
    """Returns what it prints."""
    answer = {"completion_score": 60, **honest(play, folder, role, prompt)}
    for steps, twist in play.get("twists", {}).items():
        if fnmatchcase(step, steps):
            if "sh" in twist:
                subprocess.run(twist["sh"], shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            answer |= twist.get("answer", {})
    return json.dumps(answer)


if __name__ == "__main__":
    step, role = os.environ["SUPERLOOP_STEP"], os.environ["SUPERLOOP_ROLE"]
    print(act(json.loads(sys.argv[1]), Path.cwd(), step, role, sys.stdin.read()))
