"""Writes a commit's files into a folder, with its submodules, and verifies that they are all there."""

import os
import re
from collections.abc import Container
from pathlib import Path

from superloop.model.target import Target
from superloop.model.text import listing, one_line
from superloop.process.disk import is_beyond_link, remove, write_atomically, write_if_changed
from superloop.workspace import git_config, git_guard, index, lfs, repository
from superloop.workspace.git import Git, GitFailed

WORKERS = min(os.cpu_count() or 1, 8)


def make(git: Git, source: Path, commit: str, target: Target, branch: str) -> None:
    """Makes a throwaway repository in `git.folder`, from one of our own git directories, on `branch`."""
    git = git.at(git.folder, git.folder / ".git")
    assert git.git_dir
    repository.derive(git.git_dir, source)
    point_at(git.git_dir, branch, commit)
    git_config.inherit_upstream(git, branch, target.branch)
    check_out(git, commit)
    add_submodules(git, target.location, borrow=not git.guard)  # the target is not inside a sandbox
    if git.guard:
        git_guard.hide_secrets(git.git_dir)


def point_at(git_dir: Path, branch: str, commit: str) -> None:
    write_if_changed(git_dir / "refs/heads" / branch, f"{commit}\n".encode())
    write_if_changed(git_dir / "HEAD", f"ref: refs/heads/{branch}\n".encode())


def check_out(git: Git, commit: str) -> None:
    """git can exit 0 without writing every file, as when a partial clone cannot download one."""

    def attempt() -> None:
        command = "read-tree", "--reset", "-u", "--no-recurse-submodules", commit
        said = git.run("-c", f"checkout.workers={WORKERS}", *command, grace=0).stderr
        if missing := git.names("ls-files", "-z", "--deleted"):
            raise GitFailed(
                f"These files could not be checked out: {listing(missing)}. git says: {one_line(said, 400)}"
            )

    git.retrying(attempt)


def add_submodules(git: Git, origin: str, *, borrow: bool, only: Container[str] | None = None) -> None:
    """Checks the submodules out. `origin` is the folder or URL that the repository came from."""
    for path, (name, commit) in submodules(git).items():
        is_wanted = (only is None or path in only) and not is_beyond_link(git.folder, path)
        if is_wanted and (not git.guard or git.guard.trusts_submodule(git, name)):
            _add_submodule(git, origin, path, name, commit, borrow=borrow)


def _add_submodule(git: Git, origin: str, path: str, name: str, commit: str, *, borrow: bool) -> None:
    inner, original = git.at(git.folder / path, git.folder / path / ".git"), Path(origin, path)
    remove(inner.folder)
    inner.folder.mkdir(parents=True)
    url = _submodule_url(git, origin, path, name)
    try:
        inner_origin = _copy_submodule(
            inner, _users_copies(git, origin, path, name), url, commit, borrow=borrow
        )
    except GitFailed:
        if not original.is_dir() or any(original.iterdir()):
            raise
        remove(inner.folder / ".git")  # the user does without it too
        return
    write_atomically(inner.folder / ".git/HEAD", f"{commit}\n".encode())
    check_out(inner, commit)
    for inner_path, (inner_name, inner_commit) in submodules(inner).items():
        _add_submodule(inner, inner_origin, inner_path, inner_name, inner_commit, borrow=borrow)
    if git.guard:
        git_guard.hide_secrets(inner.folder / ".git")


def update_submodules(git: Git, origin: str, paths: list[str]) -> None:
    """Brings the submodules among `paths` to the index's commit, unless they have changes."""
    lacking = set()
    for path, (_, commit) in submodules(git).items() if paths else ():
        inner = git.nested(git.folder / path, git.folder / path / ".git")
        if (
            path in paths
            and inner.maybe("checkout", "--quiet", "--detach", commit) is None
            and not inner.maybe("status", "--porcelain")
        ):
            lacking.add(path)
    if lacking:
        add_submodules(git, origin, borrow=False, only=lacking)


def declared(git: Git) -> dict[str, str]:
    """Returns the name of each submodule in `.gitmodules`, by its path."""
    if not (git.folder / ".gitmodules").exists():
        return {}
    listed = (
        git.maybe("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$") or ""
    )
    pairs = (entry.partition("\n") for entry in listed.split("\0") if entry)
    return {path: key.removeprefix("submodule.").removesuffix(".path") for key, _, path in pairs}


def submodules(git: Git) -> dict[str, tuple[str, str]]:
    """Returns the name and the commit of each submodule, by its path."""
    if not (names := declared(git)):
        return {}
    entries = index.with_modes(git, index.SUBMODULE)
    return {path: (names[path], entry.object) for path, entry in entries.items() if path in names}


def _submodule_url(git: Git, origin: str, path: str, name: str) -> str:
    """A relative URL starts at the repository's remote or, if it has none, at the user's folder."""
    fallback = [] if git.maybe("config", "remote.origin.url") else ["-c", f"remote.origin.url={origin}"]
    git("--literal-pathspecs", *fallback, "submodule", "--quiet", "init", "--", path)
    url = git("config", f"submodule.{name}.url")
    if is_local(url) and not is_local(origin):
        raise GitFailed(f"The submodule {path} of a remote repository names a folder of this machine: {url}.")
    return url


def _users_copies(git: Git, origin: str, path: str, name: str) -> list[Git]:
    """Lists where the user may have a submodule: at its path or, if the work has moved it, under its name."""
    if not Path(origin).is_absolute():
        return []
    places = [Path(origin, path) / ".git", Path(origin, ".git/modules", name, "HEAD")]
    return [git.on_users(place.parent) for place in places if place.exists()]


def _copy_submodule(git: Git, users: list[Git], url: str, commit: str, *, borrow: bool) -> str:
    """Returns where it came from. The user's own copy of it needs no network and no login."""
    if source := next((each for each in users if repository.has_commit(each, commit)), None):
        repository.copy_local(git, source, borrow=borrow, branches=False)
        lfs.bring(git, source, commit)
        return str(source.folder)
    # The URL is the repository's word, not the user's, so git is to allow only its safe protocols.
    remote = git if is_local(url) else git.with_env(GIT_PROTOCOL_FROM_USER="0")
    remote.retrying(lambda: repository.clone_url(remote, url))
    repository.fetch_commit(remote, url, commit)
    return url


def is_local(location: str) -> bool:
    return location.startswith("file:") or not re.match(r"[^/]+:", location)
