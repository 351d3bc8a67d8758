"""Names the work in a clone that no branch can carry, so that the gate does not pass without it."""

import os
from collections.abc import Iterable
from pathlib import Path

from superloop.model.text import listing
from superloop.workspace import checkout, filters, index
from superloop.workspace.git import Git, GitFailed


def objections(git: Git, base: str, pending: list[str]) -> list[str]:
    """`pending` is what a snapshot has just been unable to store."""
    entries = index.with_modes(git, index.SUBMODULE, index.LINK)
    submodules = [name for name, entry in entries.items() if entry.is_submodule]
    nested = [
        *(name.rstrip("/") for name in pending if name.endswith("/")),
        *_submodules_with_work(git, base, submodules),
    ]
    files = [name for name in pending if not name.endswith("/") and name not in submodules]
    unfiltered = filters.unfiltered(git, base, files) if files else []
    found = []
    if nested:
        found.append(
            f"Work inside a submodule or a nested repository cannot be delivered: {listing(nested)}. "
            "Move it into the repository itself, and leave submodules as they were."
        )
    if tied := [name for name in entries if _is_tied_to_workspace(git, name)]:
        found.append(
            f"These links name the workspace's own path, so they would break elsewhere: {listing(tied)}. "
            "Make them relative."
        )
    if unfiltered:
        found.append(
            "These files would be stored without their git filter, such as git-crypt or LFS: "
            f"{listing(unfiltered)}. "
            "The filter is not set up, or .gitattributes no longer names it. Leave them as they were."
        )
    if refused := [name for name in files if name not in unfiltered]:
        said = _complaint(git, refused[0])
        found.append(
            f"git cannot store these files: {listing(refused)}. Rename or remove them. {said}".strip()
        )
    return found


def _is_tied_to_workspace(git: Git, name: str) -> bool:
    """Such a link would let a clean checkout read the files that the branch lacks."""
    assert git.git_dir
    if not (link := git.folder / name).is_symlink():
        return False
    from_root = os.path.normpath(os.path.join(os.path.dirname(name), os.readlink(link)))
    target, own = git.folder / from_root, git.git_dir.parent.resolve()
    leads_here = any(Path(os.path.realpath(each)).is_relative_to(own) for each in (target, target.parent))
    climbs = f"{from_root}/".startswith("../../") and os.path.exists(link)
    return leads_here and (climbs or os.path.isabs(from_root))


def _complaint(git: Git, name: str) -> str:
    try:
        return git.run("update-index", "--add", "--", name).stderr
    except GitFailed as error:
        return str(error)


def _submodules_with_work(git: Git, base: str, submodules: list[str]) -> list[str]:
    if not submodules:
        return []
    declared = checkout.declared(git)
    entries = (entry.partition("\t") for entry in git.names("ls-tree", "-r", "-d", "-z", base))
    at_base = {path: facts.split()[2] for facts, _, path in entries if facts.startswith(index.SUBMODULE)}
    return [
        path
        for path in submodules
        if not (path in declared or path in at_base)
        or _holds_work(git.nested(git.folder / path), at_base.values())
    ]


def _holds_work(git: Git, known: Iterable[str]) -> bool:
    if not (git.folder / ".git").exists():
        return git.folder.is_dir() and any(git.folder.iterdir())
    changes = git.maybe("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
    commits = git.maybe(
        "rev-list", "-1", "--ignore-missing", "HEAD", "--branches", "--not", "--remotes", "--tags", *known
    )
    return (changes, commits) != ("", "")  # one whose git the agent has broken may hold anything
