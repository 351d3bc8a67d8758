"""Merges two commits in a repository of our own, without touching its HEAD, index or files."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from superloop.model.text import clip, plain
from superloop.process.disk import write_atomically
from superloop.workspace import repository
from superloop.workspace.commits import DIFF_OPTIONS
from superloop.workspace.git import Git, GitFailed, nul_joined, nul_split

# Only the files that steer a merge are checked out, so its time does not grow with the repository.
SETTINGS = {
    "core.sparseCheckout": "true",
    "core.sparseCheckoutCone": "false",
    "rerere.enabled": "false",
    "merge.conflictStyle": "diff3",
}
MARKER = r"^(<{7,}|\|{7,}|>{7,}) "


@dataclass(frozen=True)
class Merge:
    tree: str
    """The merged files. Those that conflict have git's markers in them."""
    conflicts: list[str]
    git_said: str = ""
    changes_nothing: bool = False
    """True if our side had all of the other's changes already."""


def combine(git: Git, ours: str, theirs: str, since: str | None = None, marker_size: int = 0) -> Merge:
    """Merges what each side has changed since their merge base or, if it is given, since `since`.

    A `marker_size` overrules the length that the repository sets for conflict markers.
    """
    assert git.git_dir
    if since:
        ours, theirs = (commit_of(git, f"{side}^{{tree}}", [since], side) for side in (ours, theirs))
    with tempfile.TemporaryDirectory(prefix="superloop-") as name:
        folder = Path(name)
        repository.derive(folder / ".git", git.git_dir)
        write_atomically(folder / ".git/info/sparse-checkout", b".gitattributes\n")
        write_atomically(folder / ".git/HEAD", f"{ours}\n".encode())
        if marker_size:
            with (folder / ".git/info/attributes").open("a") as attributes:
                attributes.write(f"\n* conflict-marker-size={marker_size}\n")
        scratch = git.at(folder, folder / ".git").with_env(GIT_OBJECT_DIRECTORY=git.git_dir / "objects")
        sparse = [word for key, value in SETTINGS.items() for word in ("-c", f"{key}={value}")]
        scratch(*sparse, "read-tree", "--reset", "-u", "--no-recurse-submodules", ours)
        try:
            scratch(*sparse, "merge", "--no-commit", "--no-ff", "--no-verify-signatures", theirs)
        except GitFailed as error:
            if not (conflicts := scratch.names("diff", "--name-only", "--diff-filter=U", "-z")):
                raise
            _store_as_they_are(scratch, conflicts)
            return Merge(scratch("write-tree"), conflicts, clip(plain(error.output), 4000))
        tree = scratch("write-tree")
        return Merge(tree, [], changes_nothing=tree == scratch("rev-parse", "HEAD^{tree}"))


def commit_of(git: Git, tree: str, parents: list[str], message: str, *options: str) -> str:
    words = [word for parent in parents for word in ("-p", parent)]
    return git("commit-tree", "--no-gpg-sign", *options, *words, tree, stdin=f"{message}\n")


def has_work_of(git: Git, commit: str, other: str) -> bool:
    """Returns True if `commit` has all of the other's changes: merged, rebased or squashed."""
    if repository.is_ancestor(git, other, commit):
        return True
    if not (parted := git.maybe("merge-base", commit, other)):
        return False
    return combine(git, commit, other).changes_nothing or once_had(git, commit, parted, other)


def once_had(git: Git, commit: str, old: str, new: str) -> bool:
    """Returns True if one commit before `commit` made the whole change from `old` to `new`."""
    files = git.names("diff", "--name-only", "--no-renames", "-z", old, new, "--")
    options = *DIFF_OPTIONS, "--unified=0", "--no-renames", "--full-index"
    whole = git("patch-id", "--stable", stdin=git("diff", *options, old, new, "--") + "\n").split()[:1]
    paths = [f":(literal){name}" for name in files if "\n" not in name]
    asked = "\n".join([commit, f"^{old}", "--", *paths, ""])
    later = git("log", "--patch", "--no-merges", "--format=commit %H", *options, "--stdin", stdin=asked)
    rows = (line.split() for line in git("patch-id", "--stable", stdin=f"{later}\n").splitlines())
    # A patch id ignores where a line stands, and its white space. So it only suggests a commit.
    return any(combine(git, found, new, old).changes_nothing for patch, found in rows if [patch] == whole)


def with_markers(git: Git, commit: str, sides: list[str]) -> list[str]:
    """Lists the files that have conflict markers, less those in which one side had such lines too."""

    def marked(side: str) -> set[str]:
        found = git.maybe("grep", "-lzE", MARKER, side, "--") or ""
        return {name.removeprefix(f"{side}:") for name in nul_split(os.fsencode(found))}

    found = marked(commit)
    return sorted(found.difference(*map(marked, sides))) if found else []


def _store_as_they_are(git: Git, conflicts: list[str]) -> None:
    """Puts the conflicting files into the index. One that git did not write, like a submodule, stays ours."""
    written = [name for name in conflicts if os.path.lexists(file := git.folder / name) and not file.is_dir()]
    git("update-index", "--add", "--replace", "-z", "--stdin", stdin=nul_joined(written))
    if rest := [name for name in conflicts if name not in written]:
        git("--literal-pathspecs", "reset", "--quiet", "HEAD", "--", *rest)
