"""Lists the workflows, and writes the starter file of a new one."""

import inspect
from importlib import resources
from pathlib import Path

from superloop.api.masking import Public
from superloop.model.errors import BadInput
from superloop.workflow import registry


class WorkflowInfo(Public, frozen=True):
    """The keys are those of `workflow list --json`."""

    name: str
    package: str
    summary: str = ""
    problem: str | None = None


def listing() -> list[WorkflowInfo]:
    packages = {name: point.dist.name for name, point in registry.installed().items() if point.dist}
    found = []
    for name in registry.names():
        info = WorkflowInfo(name=name, package=packages.get(name, "superloop"))
        try:
            body = registry.get(name).body
            said = inspect.getdoc(inspect.getmodule(body)) or inspect.getdoc(body) or ""
            summary = said.partition("\n")[0].removeprefix(f"The `{name}` workflow: ")
            found.append(info.model_copy(update={"summary": summary[:1].upper() + summary[1:]}))
        except BadInput as error:
            found.append(info.model_copy(update={"problem": str(error)}))
    return found


def write_new(file: Path) -> None:
    if file.suffix != ".py":
        raise BadInput(
            f"A workflow is a Python file, so name it {file.with_suffix('.py') if file.name else 'flow.py'}."
        )
    if file.exists():
        raise BadInput(f"{file} exists already. Choose another name.")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes((resources.files("superloop.workflow") / "starter.py").read_bytes())
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}.") from None
