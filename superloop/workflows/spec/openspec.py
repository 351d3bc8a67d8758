"""Names and reads an OpenSpec change, builds its CLI commands, and adds checks that the CLI lacks."""

import glob
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePath

from pydantic import BaseModel

from superloop.workflow import CheckReport, Workdir
from superloop.workflows.spec.artifact_type import ArtifactType as Type
from superloop.workflows.spec.graph import TASK_NUMBER, Subtask

PACKAGE = "@fission-ai/openspec@1.13.2"
LOCATE = "command -v openspec || command -v npx || exit 1"
QUIET = "OPENSPEC_TELEMETRY=0 OPENSPEC_NO_UPDATE_CHECK=1"
STRICTLY = "--strict --no-interactive"
CHANGES, SPECS, ARCHIVED = "openspec/changes/", "openspec/specs/", "openspec/changes/archive/"
CONFIGS = ("openspec/config.yaml", "openspec/config.yml")
"""OpenSpec reads the first of these that exists."""
SHORTEST_PURPOSE = 50


class Survey(BaseModel, frozen=True):
    """The state of a project's OpenSpec files before the run touches them."""

    initialised: bool
    in_a_store: bool
    """True if the project's specs are kept in another repository."""
    specs: list[str]
    active: list[str]
    archived: list[str]
    inherited: str | None
    """The change that was left open by the run which this one retries."""


class Contents(BaseModel, frozen=True):
    tasks: list[tuple[bool, str]]
    """The tasks of `tasks.md`, each as whether it is ticked and its text."""
    scenarios: list[str]
    flaws: list[str]


def survey(workdir: Workdir, base: str) -> Survey:
    folder, touched = workdir.folder, workdir.changed_since(base)
    active = sorted(found.name for found in folder.glob(f"{CHANGES}*/") if found.name != "archive")
    config = next((folder / name for name in CONFIGS if (folder / name).exists()), None)
    return Survey(
        initialised=bool(config) or any((folder / part).exists() for part in (CHANGES, SPECS)),
        in_a_store=bool(config and re.search(r"^store:", _text(config), re.MULTILINE)),
        specs=_capabilities(folder / SPECS),
        active=active,
        archived=sorted(
            re.sub(r"^\d{4}-\d\d-\d\d-", "", found.name) for found in folder.glob(f"{ARCHIVED}*/")
        ),
        inherited=next(
            (name for name in active if any(f.startswith(f"{CHANGES}{name}/") for f in touched)), None
        ),
    )


def program(located: CheckReport) -> str:
    """Returns the command that runs OpenSpec, given the report of running `LOCATE`."""
    on_path = PurePath(located.results[0].output).name == "openspec"
    return f"{QUIET} openspec" if on_path else f"{QUIET} npx --yes --prefer-offline {PACKAGE}"


def change_id(found: Survey, asked: str | None, *proposals: str) -> str:
    """Chooses the change's name. Somebody else's open change is continued only if the user names it."""
    if asked and asked in found.active:
        return asked
    if found.inherited:
        return found.inherited
    slugs = (
        "-".join(re.findall(r"[a-z0-9]+", text.lower())[:6])[:60].strip("-")
        for text in (asked or "", *proposals)
    )
    slug, taken = next(filter(None, slugs), "change"), {*found.active, *found.archived, "archive"}
    return next(name for n in count(1) if (name := slug if n == 1 else f"{slug}-{n}") not in taken)


@dataclass(frozen=True)
class Change:
    """An OpenSpec change. Its commands are safe to repeat, since in place a crash undoes nothing."""

    id: str
    program: str
    found: Survey

    @property
    def folder(self) -> str:
        return f"{CHANGES}{self.id}/"

    @property
    def evidence(self) -> str:
        return f"{self.folder}evidence/"

    @property
    def is_new(self) -> bool:
        return self.id not in self.found.active

    @property
    def places(self) -> dict[Type, str]:
        return {
            Type.OPENSPEC_CHANGE: self.folder,
            Type.OPENSPEC_PROPOSAL: f"{self.folder}proposal.md",
            Type.OPENSPEC_DESIGN: f"{self.folder}design.md",
            Type.OPENSPEC_SPECS: f"{self.folder}specs/",
            Type.OPENSPEC_TASKS: f"{self.folder}tasks.md",
        }

    @property
    def create(self) -> list[str]:
        # On a project that has OpenSpec, `init` would rewrite the files of older versions.
        init = [] if self.found.initialised else [f"{self.program} init --tools none"]
        return [
            *init,
            f"test -d {shlex.quote(self.folder)} || {self.program} new change {shlex.quote(self.id)}",
        ]

    @property
    def validate(self) -> str:
        return f"{self.program} validate {shlex.quote(self.id)} --type change {STRICTLY}"

    @property
    def validate_specs(self) -> str:
        return f"{self.program} validate --specs {STRICTLY}"

    @property
    def archive(self) -> str:
        return f"test ! -d {shlex.quote(self.folder)} || {self.program} archive {shlex.quote(self.id)} --yes"

    def archived_as(self, workdir: Workdir) -> str:
        """Finds the folder of the archived change, whose name the CLI prefixes with a date of its own."""
        found = workdir.folder.glob(f"{ARCHIVED}????-??-??-{glob.escape(self.id)}")
        return ARCHIVED + max((folder.name for folder in found), default=self.id)

    def is_needed_by(self, command: str) -> bool:
        """Tells whether a command reads this change, and so cannot pass once the change is archived."""
        return "openspec/changes" in command or ("openspec" in command and self.id in command.split())

    def read(self, root: Path) -> Contents:
        folder = root / self.folder
        if any(not path.resolve().is_relative_to(root.resolve()) for path in [folder, *folder.rglob("*")]):
            return Contents(
                tasks=[], scenarios=[], flaws=[f"{self.folder} has a link that leads out of the target."]
            )
        deltas = {
            name: _prose(folder / "specs" / name / "spec.md") for name in _capabilities(folder / "specs")
        }
        boxes = re.findall(
            r"^\s*(?:[-*+]|\d+[.)]) +\[(.?)\] *(.*)", _prose(folder / "tasks.md"), re.MULTILINE
        )
        return Contents(
            tasks=[(mark.lower() == "x", text) for mark, text in boxes],
            scenarios=[
                name for text in deltas.values() for name in re.findall(r"^#### +(.+)", text, re.MULTILINE)
            ],
            flaws=[
                *_flaws(folder, {name: text for name, text in deltas.items() if name not in self.found.specs})
            ],
        )


def is_merged(file: str) -> bool:
    """Tells whether a file is in the main specs or the archive, where only archiving may write."""
    return file.startswith((SPECS, ARCHIVED))


def refusal(validated: CheckReport) -> str | None:
    """Returns the output of `validate` if it failed, or if it passed but warned that archiving would fail."""
    output = validated.results[0].output
    return output if not validated.passed or "Archive would refuse" in output else None


def untraced(contents: Contents, subtasks: Sequence[Subtask], *, last: bool) -> Iterator[str]:
    ticked = {found[0] for done, text in contents.tasks if done and (found := re.search(TASK_NUMBER, text))}
    scenarios = set(map(_scenario, contents.scenarios))
    for subtask in subtasks:
        if subtask.openspec_task and subtask.openspec_task not in ticked:
            yield f"tasks.md has no ticked task {subtask.openspec_task}, for {subtask.id}."
        for name in subtask.scenarios:
            if _scenario(name) not in scenarios:
                yield f"No delta spec has the scenario {name!r}, for {subtask.id}."
    if last:  # `archive --yes` would pass over them
        yield from (
            f"No subtask is left to do the open task {text!r}." for done, text in contents.tasks if not done
        )


def _flaws(folder: Path, new_capabilities: dict[str, str]) -> Iterator[str]:
    """Yields what is wrong with the change's files. An absent one is left to the artifact check."""
    proposal, design = folder / "proposal.md", folder / "design.md"
    for heading in ("Why", "What Changes") if proposal.exists() else ():
        if not _section(_prose(proposal), heading):
            yield f"{Type.OPENSPEC_PROPOSAL}: it has no text under `## {heading}`."
    if design.exists() and not re.search(r"^[^#\n]*\w", _prose(design), re.MULTILINE):
        yield f"{Type.OPENSPEC_DESIGN}: it has only headings and comments."
    for name, delta in new_capabilities.items():
        purpose = _section(delta, "Purpose")
        if len(purpose) < SHORTEST_PURPOSE or re.match("TBD|TODO", purpose):
            yield f"{Type.OPENSPEC_SPECS}: {name} needs a `## Purpose` of {SHORTEST_PURPOSE} characters."


def _scenario(heading: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub(r"^\s*scenario\s*:", "", heading.casefold())))


def _capabilities(specs: Path) -> list[str]:
    return sorted(file.parent.relative_to(specs).as_posix() for file in specs.glob("*/**/spec.md"))


def _section(text: str, heading: str) -> str:
    found = re.search(rf"^## +{heading} *\n(.*?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL | re.IGNORECASE)
    return found[1].strip() if found else ""


def _prose(file: Path) -> str:
    """Reads a Markdown file without its code blocks and the comments of OpenSpec's templates."""
    return re.sub(r"<!--.*?-->|^```.*?^```", "", _text(file), flags=re.DOTALL | re.MULTILINE)


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
