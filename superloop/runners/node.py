"""Reads the reports that `node_hook.cjs` has jest, vitest, mocha and node's own runner write."""

import json
import os
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from superloop.model.suite import State, Suite
from superloop.runners.printed import innermost

HOOK = Path(__file__).with_name("node_hook.cjs")
STATES = {"passed": State.PASSED, "failed": State.FAILED}


class Case(BaseModel):
    groups: list[str] = Field(alias="ancestorTitles")
    title: str
    status: str


class File(BaseModel):
    name: str
    status: str = ""
    cases: list[Case] = Field(alias="assertionResults")


class Report(BaseModel):
    """This is the shape of `jest --json`, which vitest shares and the hook copies."""

    files: list[File] = Field(alias="testResults")


def variables(folder: Path, node_options: str) -> dict[str, str]:
    preload = f"--require {json.dumps(str(HOOK), ensure_ascii=False)}"
    return {"NODE_OPTIONS": f"{node_options} {preload}".strip(), "SUPERLOOP_REPORTS": str(folder)}


def read(data: bytes, cwd: Path) -> Suite | None:
    try:
        report = Report.model_validate_json(data)
    except ValidationError:
        return None
    tests = []
    for file in report.files:
        path = file.name and os.path.relpath(file.name, cwd.resolve())
        for case in file.cases:
            parts = filter(None, [path, *case.groups, case.title])
            tests.append((" > ".join(parts), STATES.get(case.status, State.SKIPPED)))
        if file.status == "failed":
            tests.append((path, State.FAILED))
    return Suite.of(innermost(tests, " > "))
