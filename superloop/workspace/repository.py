"""Makes private git directories that have a repository's history, refs and settings.

`git clone` will not do. It hard-links the user's objects, renames their branches, forgets their filters, and
leaves out what a partial clone has not downloaded.
A function here fills the `git_dir` of the `Git` that it is given.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from superloop.process.disk import remove, write_atomically
from superloop.workspace import git_config, lfs
from superloop.workspace.excludes import CACHES, exclude
from superloop.workspace.git import Git, GitFailed

# These are not copied. A branch named exactly `superloop` would prevent the branch `superloop/<id>`.
PRIVATE_REFS = re.compile(r"refs/(stash|heads/superloop|(superloop|bisect|worktree|rewritten|prefetch)/.*)")
NOT_DERIVED = {"objects", "index", "logs", "lfs", "modules", "hooks", "worktrees", "FETCH_HEAD", "ORIG_HEAD"}


def copy_local(git: Git, source: Git, *, borrow: bool, branches: bool = True) -> None:
    """Copies a repository of the user's. A short-lived copy may `borrow` the objects, which it only reads."""
    assert git.git_dir
    asked = (
        "--path-format=absolute",
        "--git-common-dir",
        "--git-dir",
        "--show-object-format",
        "--is-bare-repository",
    )
    common, own, object_format, is_bare = source("rev-parse", *asked).split("\n")
    _parent(git)("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}", git.git_dir)
    # Refs come before objects, so that every ref's objects exist even if the user commits meanwhile.
    _write_refs(
        git.git_dir, [ref for ref in _refs(source) if branches or not ref[0].startswith("refs/heads/")]
    )
    settings = git_config.of_repository(source)
    if borrow:
        _borrow(git.git_dir, Path(common))
        if (store := lfs.store_of(source)).is_dir():
            (git.git_dir / "lfs").symlink_to(store)
    else:
        _copy_objects(git, Path(common, "objects"), git.git_dir / "objects")
    (git.git_dir / "info").mkdir(exist_ok=True)
    for name in ("shallow", "info/exclude", "info/attributes"):
        with suppress(FileNotFoundError):
            shutil.copyfile(Path(common, name), git.git_dir / name)
    _copy_filter_state(git.git_dir, settings, {Path(common), Path(own)})
    git_config.append(git.git_dir, settings)
    _complete(git, has_no_user=is_bare == "true")


def clone_url(git: Git, url: str) -> None:
    """Clones a remote repository, with each branch under both its names: `main` and `origin/main`."""
    assert git.git_dir
    remove(git.git_dir)
    options = "--bare", "--no-local", "--template=", "--progress"
    _parent(git).transfer("-c", "clone.defaultRemoteName=origin", "clone", *options, "--", url, git.git_dir)
    bare = git.at(git.git_dir, git.git_dir)
    refs, default = _refs(bare), bare.maybe("symbolic-ref", "HEAD") or ""
    tracking = {
        name: name.replace("heads", "remotes/origin", 1)
        for name, *_ in refs
        if name.startswith("refs/heads/")
    }
    refs += [(tracking[name], commit, "") for name, commit, _ in refs if name in tracking]
    if default in tracking:
        refs.append(("refs/remotes/origin/HEAD", "", tracking[default]))
    _write_refs(git.git_dir, refs)
    git_config.append(git.git_dir, [("remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")])
    _complete(git, has_no_user=True)


def derive(git_dir: Path, source: Path) -> None:
    """Copies one of our own git directories, and borrows its objects. It takes no git process."""
    top = str(source)

    def skipped(folder: str, names: list[str]) -> set[str]:
        own = NOT_DERIVED if folder == top else set()
        return own | {name for name in names if name.endswith((".lock", ".index"))}

    shutil.copytree(top, git_dir, ignore=skipped)
    _borrow(git_dir, source)
    # The history of an in-place run names the user's folder as its work tree.
    config = re.sub(rb"(?m)^\s*worktree = .*\n", b"", (git_dir / "config").read_bytes())
    (git_dir / "config").write_bytes(config)
    (git_dir / "hooks").mkdir()
    # With the setting `lfs.storage` in place of a link, git-lfs cannot download from a `file://` remote.
    (source / "lfs").mkdir(exist_ok=True)
    (git_dir / "lfs").symlink_to(source / "lfs")


def has_commit(git: Git, commit: str) -> bool:
    return git.maybe("cat-file", "-e", f"{commit}^{{commit}}") is not None


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    return git.maybe("merge-base", "--is-ancestor", older, newer) is not None


def fetch_commit(git: Git, url: str, commit: str, ref: str | None = None) -> None:
    """Fetches a commit that no branch or tag holds: through `ref` if that still has it, or else by its id."""
    fetch = "fetch", "--progress", "--no-tags", "--no-recurse-submodules", "--", url
    if ref and not has_commit(git, commit):
        with suppress(GitFailed):
            git.transfer(*fetch, ref)
    if not has_commit(git, commit):
        try:
            git.retrying(lambda: git.transfer(*fetch, commit))
        except GitFailed as error:
            raise GitFailed(f"The commit {commit[:12]} cannot be had from {url}. {error}") from None


def _parent(git: Git) -> Git:
    assert git.git_dir
    git.git_dir.parent.mkdir(parents=True, exist_ok=True)
    return git.at(git.git_dir.parent)


def _complete(git: Git, *, has_no_user: bool) -> None:
    assert git.git_dir
    git_config.complete(git.at(git.git_dir, git.git_dir), has_no_user=has_no_user)
    exclude(git.git_dir, CACHES)


def _refs(git: Git) -> list[tuple[str, str, str]]:
    """Lists each ref's name, its object and, if it is symbolic, the ref that it stands for."""
    lines = git("for-each-ref", "--format=%(refname) %(objectname) %(symref)").splitlines()
    return [(name, commit, link) for name, commit, link in (line.split(" ") for line in lines)]


def _write_refs(git_dir: Path, refs: list[tuple[str, str, str]]) -> None:
    """Writes them into one file, where `git update-ref` would make a file for each."""
    wanted = sorted(ref for ref in refs if not PRIVATE_REFS.fullmatch(ref[0]))
    packed = "".join(f"{commit} {name}\n" for name, commit, link in wanted if not link)
    (git_dir / "packed-refs").write_bytes(os.fsencode(packed))
    for name, _, link in wanted:
        if link:
            write_atomically(git_dir / name, os.fsencode(f"ref: {link}\n"))


def _borrow(git_dir: Path, source: Path) -> None:
    write_atomically(git_dir / "objects/info/alternates", os.fsencode(source / "objects") + b"\n")
    (git_dir / "objects/pack").mkdir(exist_ok=True)


def _copy_objects(git: Git, source: Path, objects: Path) -> None:
    """Copies object files until a pass finds none new, because `git gc` may be moving them meanwhile."""
    copied: set[Path] = set()
    while new := [file for file in _object_files(source) if file not in copied]:
        for file in new:
            git.check_stop()
            copy = objects / file.relative_to(source)
            copy.parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                shutil.copyfile(file, copy)
        copied.update(new)
    if (alternates := source / "info/alternates").exists():
        lenders = (
            source / os.fsdecode(line)
            for line in alternates.read_bytes().splitlines()
            if line[:1] not in b"#"
        )
        for lender in lenders:
            _copy_objects(git, lender, objects)


def _object_files(objects: Path) -> list[Path]:
    """Lists the packs last, since an object is in its new pack before its old file goes."""
    loose = [file for file in objects.glob("??/*") if not file.name.startswith("tmp_")]
    return [
        *loose,
        *(file for file in objects.glob("pack/[!.]*") if file.suffix in (".pack", ".idx", ".promisor")),
    ]


def _copy_filter_state(git_dir: Path, settings: list[git_config.Entry], sources: set[Path]) -> None:
    """Copies each folder of the git directory that a filter names, such as that of git-crypt's keys."""
    words = {
        word
        for entry in settings
        if entry[0].startswith("filter.")
        for word in re.findall(r"[\w-]+", " ".join(entry))
    }
    for source in sources:
        for name in words - NOT_DERIVED - {"annex", "refs", "info"}:
            if (source / name).is_dir():
                shutil.copytree(source / name, git_dir / name, dirs_exist_ok=True)
