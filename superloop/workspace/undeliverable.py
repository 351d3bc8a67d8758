"""Names the work in a clone that no branch can carry, so that the gate does not pass without it."""

from collections.abc import Iterable

from superloop.model.text import listing
from superloop.workspace import checkout, filters
from superloop.workspace.git import Git, GitFailed
from superloop.workspace.index import SUBMODULE


def objections(git: Git, base: str, pending: list[str]) -> list[str]:
    """`pending` is what a snapshot has just been unable to store."""
    links = checkout.gitlinks(git)
    nested = [
        *(name.rstrip("/") for name in pending if name.endswith("/")),
        *_submodules_with_work(git, base, links),
    ]
    files = [name for name in pending if not name.endswith("/") and name not in links]
    unfiltered = filters.unfiltered(git, base, files) if files else []
    found = []
    if nested:
        found.append(
            f"Work inside a submodule or a nested repository cannot be delivered: {listing(nested)}. "
            "Move it into the repository itself, and leave submodules as they were."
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


def _complaint(git: Git, name: str) -> str:
    try:
        return git.run("update-index", "--add", "--", name).stderr
    except GitFailed as error:
        return str(error)


def _submodules_with_work(git: Git, base: str, links: dict[str, str]) -> list[str]:
    if not links:
        return []
    declared = checkout.declared(git)
    entries = (entry.partition("\t") for entry in git.names("ls-tree", "-r", "-d", "-z", base))
    at_base = {path: facts.split()[2] for facts, _, path in entries if facts.startswith(SUBMODULE)}
    return [
        path
        for path in links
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
