"""Works out what a `--target` is, and which commit a run starts from."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from superloop.model.errors import BadInput
from superloop.model.settings import URL, Settings
from superloop.model.target import Target
from superloop.model.text import plain
from superloop.workspace.git import Git, GitFailed


@dataclass(frozen=True)
class StartPoint:
    target: Target
    commit: str
    """The commit to start from. It is empty for an in-place run, which starts from the folder as it is."""
    dirty: bool = False
    """True if the target has uncommitted changes, which the run will not see."""


def resolve(settings: Settings) -> StartPoint:
    if URL.fullmatch(settings.target):
        if settings.in_place or settings.copy_globs:
            raise BadInput("--in-place and --copy need a folder as the target, not a URL.")
        return _remote(settings.target, settings.base or "HEAD")
    folder = Path(settings.target).expanduser().resolve()
    if not folder.is_dir():
        raise BadInput(f"The target {folder} {'is not a folder' if folder.exists() else 'does not exist'}.")
    if settings.in_place:
        if settings.base:
            raise BadInput("--base does not go with --in-place, which starts from the folder as it is.")
        return StartPoint(Target(location=str(folder)), "")
    return _local(folder, settings.base or "HEAD")


def _local(folder: Path, base: str) -> StartPoint:
    git = Git(folder)
    try:
        bare = git("rev-parse", "--is-bare-repository") == "true"
    except GitFailed as error:
        if any((parent / ".git").exists() for parent in (folder, *folder.parents)):
            raise BadInput(f"The target {folder} cannot be read: {error}") from None
        raise BadInput(
            f"The target {folder} is not in a git repository. Run `git init` and commit, or use --in-place."
        ) from None
    commit = git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{base}^{{commit}}")
    if commit is None:
        lack = (
            "no commit yet. Commit, or use --in-place" if base == "HEAD" else f"no commit {base!r} (--base)"
        )
        raise BadInput(f"The target {folder} has {lack}.")
    root = folder if bare else Path(git("rev-parse", "--show-toplevel"))
    inner = "" if folder == root else os.path.relpath(folder, root)
    if inner and git.maybe("cat-file", "-e", f"{commit}:{inner}") is None:
        raise BadInput(f"The folder {inner} is not committed in {root}. Commit it, or use --in-place.")
    ref = git.maybe("rev-parse", "--symbolic-full-name", base) or ""
    target = Target(location=str(root), folder=inner, branch=_branch(ref))
    return StartPoint(
        target, commit, dirty=not bare and base == "HEAD" and bool(git("status", "--porcelain"))
    )


def _remote(url: str, base: str) -> StartPoint:
    try:
        listed = Git(Path("/")).raw("ls-remote", "--symref", "--", url, base, f"{base}^{{}}", seconds=60)
    except GitFailed as error:
        raise BadInput(f"The target {plain(url)} cannot be read: {error}") from None
    rows = [line.split("\t") for line in os.fsdecode(listed).splitlines()]
    commits = {name: value for value, name in rows if not value.startswith("ref: ")}
    links = {name: value.removeprefix("ref: ") for value, name in rows if value.startswith("ref: ")}
    for name in (base, f"refs/heads/{base}", f"refs/tags/{base}^{{}}", f"refs/tags/{base}"):
        if name in commits:
            return StartPoint(
                Target(location=url, is_url=True, branch=_branch(links.get(name, name))), commits[name]
            )
    if re.fullmatch(r"[0-9a-f]{40}", base):
        return StartPoint(Target(location=url, is_url=True), base)
    raise BadInput(f"The target {plain(url)} has no branch or tag {base!r}.")


def _branch(ref: str) -> str | None:
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None


def copied_files(target: Target, pattern: str) -> list[Path]:
    """Lists the files that a `--copy` glob names, relative to the target's root."""
    if Path(pattern).is_absolute() or ".." in Path(pattern).parts or not Path(pattern).parts:
        raise BadInput(f"--copy {pattern}: give a path inside the target, such as .env.")
    try:
        matches = list(Path(str(target)).glob(pattern))
    except ValueError as error:
        raise BadInput(f"--copy {pattern}: {error}.") from None
    found = (file for match in matches for file in (match, *match.rglob("*")) if file.is_file())
    inside = (file.relative_to(target.location) for file in found)
    return sorted({file for file in inside if ".git" not in file.parts})
