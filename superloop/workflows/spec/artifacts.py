"""Checks that the artifacts which an agent declares exist, and include all that its role must deliver."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from superloop.workflows.spec.answers import Declared
from superloop.workflows.spec.artifact_type import ArtifactType as Type

REPORTS = {
    Type.PROMPT_INTAKE: "prompt-intake.json",
    Type.INIT_REPORT: "init-report.json",
    Type.OPENSPEC_CHANGE_CONTEXT: "openspec-change-context.json",
    Type.PLANNING: "planning.md",
    Type.INSPECTION_REPORT: "inspection-report.json",
    Type.VERIFICATION_REPORT: "verification-report.json",
    Type.RESULT_REPORT: "result-report.json",
    Type.TOKEN_USAGE: "token-usage.json",
}
"""The file of each artifact that superloop writes itself. An agent's claim to one is ignored."""


def faults(
    declared: Sequence[Declared], places: Mapping[Type, str], folder: Path, run_dir: Path
) -> list[str]:
    """Lists what is wrong with the declared artifacts. `places` says where each type must be."""
    found = []
    for artifact in declared:
        kind, path = artifact.artifact_type, artifact.path
        if why := unfit(path, folder, run_dir) or _misplaced(artifact, places.get(kind), folder):
            found.append(f"{kind}: {path!r} {why}.")
    return found


def missing(required: Sequence[Type], there: Collection[str]) -> list[str]:
    return [f"{kind}: the answer declares none." for kind in required if kind not in there]


def unfit(path: str, folder: Path, *elsewhere: Path) -> str | None:
    """Says why a path is no artifact, or returns None. It starts at `folder`, and may lead to `elsewhere`."""
    try:
        real = Path(os.path.realpath(folder / path))
        inside = next(
            (root for root in map(Path.resolve, (folder, *elsewhere)) if real.is_relative_to(root)), None
        )
        if inside is None or real == inside or ".git" in real.relative_to(inside).parts:
            return "is not inside the workspace"
        if not real.exists():
            return "does not exist"
        return None if any(map(_has_content, _files(real))) else "is empty"
    except (OSError, ValueError):
        return "cannot be read"


def _misplaced(artifact: Declared, place: str | None, folder: Path) -> str | None:
    root, real = folder.resolve(), (folder / artifact.path).resolve()
    if artifact.artifact_type is Type.IMPLEMENTATION:
        is_work = real.is_relative_to(root) and not real.is_relative_to(root / "openspec")
        return None if is_work else "is not a file of the project's own"
    return f"is not at {place}" if place and not real.is_relative_to(root / place) else None


def _files(path: Path) -> Iterator[Path]:
    """Lists the files at a path. A folder's hidden files, such as .gitkeep, do not count."""
    if not path.is_dir():
        return iter([path])
    return (file for file in path.rglob("[!.]*") if not file.is_symlink())


def _has_content(file: Path) -> bool:
    return file.is_file() and (file.stat().st_size > 4096 or bool(file.read_bytes().strip()))
