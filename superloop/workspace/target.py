"""Works out what a `--target` is, and which commit a run starts from."""

import os
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from superloop.model.errors import BadInput
from superloop.model.settings import URL, Settings
from superloop.model.target import Target
from superloop.model.text import plain
from superloop.workspace.git import Git, GitFailed, supported_version

BLOCKING_REF = "refs/heads/superloop"


@dataclass(frozen=True)
class StartPoint:
    target: Target
    commit: str
    """The commit to start from. It is empty for an in-place run, which starts from the folder as it is."""
    dirty: bool = False
    """True if the target has uncommitted changes, which the run will not see."""


def resolve(settings: Settings) -> StartPoint:
    try:
        supported_version()
    except GitFailed as error:
        raise BadInput(str(error)) from None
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
    git = Git.of_user(folder)
    try:
        bare = git("rev-parse", "--is-bare-repository") == "true"
    except GitFailed as error:
        if git.git_dir or any((parent / ".git").exists() for parent in (folder, *folder.parents)):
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
    _list_refs(str(root))
    _require_writable(git)
    ref = git.maybe("rev-parse", "--symbolic-full-name", base) or ""
    target = Target(location=str(root), folder=inner, branch=_branch(ref))
    return StartPoint(
        target, commit, dirty=not bare and base == "HEAD" and bool(git("status", "--porcelain"))
    )


def _remote(url: str, base: str) -> StartPoint:
    rows = _list_refs(url, base, f"{base}^{{}}", base.removeprefix("origin/"), "HEAD")
    commits = {name: value for value, name in rows if not value.startswith("ref: ")}
    links = {name: value.removeprefix("ref: ") for value, name in rows if value.startswith("ref: ")}
    names = base, f"refs/heads/{base}", f"refs/tags/{base}^{{}}", f"refs/tags/{base}", f"refs/{base}"
    for name in (*names, f"refs/heads/{base.removeprefix('origin/')}"):
        if name in commits:
            ref = links.get(name, name).removesuffix("^{}")
            return StartPoint(Target(location=url, is_url=True, branch=_branch(ref), ref=ref), commits[name])
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", base):
        raise BadInput(
            f"The target {plain(url)} has no branch, tag or ref {base!r}. Give a commit by its whole id."
        )
    _require_commit(url, base)
    return StartPoint(Target(location=url, is_url=True), base)


def _list_refs(location: str, *patterns: str) -> list[list[str]]:
    """Asks the target as a push would reach it, and refuses one that could never take the run's branch."""
    try:
        listed = Git(Path(os.sep), stall=60).transfer(
            "ls-remote", "--symref", "--", location, BLOCKING_REF, *patterns
        )
    except GitFailed as error:
        raise BadInput(f"The target {plain(location)} cannot be read: {error}") from None
    rows = [line.split("\t") for line in listed.splitlines()]
    if any(name == BLOCKING_REF for _, name in rows):
        raise BadInput(
            "The target has a branch named superloop, and git allows no superloop/<id> beside it. "
            "Rename it: git branch -m superloop NEW-NAME"
        )
    return rows


def _require_writable(git: Git) -> None:
    common = Path(git("rev-parse", "--path-format=absolute", "--git-common-dir"))
    for folder in (common / "objects", common / "refs"):
        if not os.access(folder, os.W_OK):
            raise BadInput(f"The run's branch could not be written, because you may not write to {folder}.")


def _require_commit(url: str, commit: str) -> None:
    """Fetches as little of the commit as the server allows."""
    with tempfile.TemporaryDirectory(prefix="superloop-") as folder:
        git = Git(Path(folder), git_dir=Path(folder), stall=60)
        git("init", "--quiet", "--bare", f"--object-format={'sha1' if len(commit) == 40 else 'sha256'}")
        fetch = "fetch", "--progress", "--no-tags", "--filter=tree:0"
        try:
            git("remote", "add", "origin", "--", url)
            with suppress(GitFailed):
                git.transfer(*fetch, "--depth=1", "origin", commit)
                return
            git.transfer(*fetch, "origin")  # some servers give out only what a branch holds
            git.transfer("cat-file", "-e", commit)
        except GitFailed as error:
            raise BadInput(f"The target {plain(url)} has no commit {commit} (--base). {error}") from None


def _branch(ref: str) -> str | None:
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None
