"""Moves the content of LFS files, which is not among git's objects, to and from a workspace."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from superloop.model.target import Target
from superloop.workspace.git import Git, GitFailed

POINTER = r"^oid sha256:[0-9a-f]{64}"


def store_of(git: Git) -> Path:
    common = git("rev-parse", "--path-format=absolute", "--git-common-dir")
    return Path(common, git.maybe("config", "lfs.storage") or "lfs")


def bring(git: Git, source: Git, commit: str) -> None:
    """Copies the content that a commit needs from the user's store. git-lfs downloads what is not there."""
    assert git.git_dir
    if not (store := store_of(source)).joinpath("objects").is_dir():
        return
    aside = git.with_env(GIT_INDEX_FILE=git.git_dir / "lfs.index").at(git.git_dir, git.git_dir)
    aside("read-tree", commit)
    pointers = aside.maybe("grep", "--cached", "-ahE", POINTER, "--", ":(attr:filter=lfs)") or ""
    _copy(git, re.findall(r"[0-9a-f]{64}", pointers), store, git.git_dir / "lfs")


def deliver(git: Git, target: Target, base: str, commit: str) -> None:
    """Hands the target the content that the commits since `base` point to, as git-lfs's own hook would."""
    assert git.git_dir
    if not (store := git.git_dir / "lfs").joinpath("objects").is_dir():
        return
    options = "--format=", "--patch", "--text", "--no-textconv", "--no-color", "--unified=0", "-m"
    patches = git("log", *options, f"-G{POINTER}", f"{base}..{commit}", "--")
    ids = [
        each
        for each in {*re.findall(r"(?m)^\+oid sha256:([0-9a-f]{64})", patches)}
        if _file(store, each).exists()
    ]
    if ids and target.is_url:
        git.retrying(lambda: git.transfer("lfs", "push", "--object-id", target.location, *ids))
    elif ids:
        _copy(git, ids, store, store_of(git.on_users(Path(target.location))))


def _file(store: Path, object_id: str) -> Path:
    return store / "objects" / object_id[:2] / object_id[2:4] / object_id


def _copy(git: Git, ids: Iterable[str], source: Path, store: Path) -> None:
    for object_id in ids:
        git.check_stop()
        original, copy = _file(source, object_id), _file(store, object_id)
        if original.exists() and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            draft = Path(shutil.copyfile(original, copy.with_suffix(f".{os.getpid()}")))
            with draft.open("rb") as content:
                is_whole = hashlib.file_digest(content, "sha256").hexdigest() == object_id
            if not is_whole:
                draft.unlink()
                raise GitFailed(f"The LFS object {original} is damaged.")
            draft.replace(copy)
