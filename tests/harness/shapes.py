"""Builds a user's repository in any of the shapes that real ones have, alone or together."""

import shutil
import subprocess
from dataclasses import dataclass
from itertools import combinations

from tests.harness.programs import require
from tests.harness.repo import GIT_ENV, Repo

SHAPES = "plain bare shallow blobless sparse worktree submodules lfs crypt crlf sha256 subfolder url".split()  # noqa: SIM905
IMPOSSIBLE = [
    {"bare", "sparse"},  # there are no files to be sparse
    {"bare", "subfolder"},
    {"url", "subfolder"},
]
PAIRS = [pair for pair in combinations(SHAPES[1:], 2) if set(pair) not in IMPOSSIBLE]
LFS = {"clean": "git-lfs clean -- %f", "smudge": "git-lfs smudge -- %f", "process": "git-lfs filter-process"}


def crypt(repo, *words):
    subprocess.run(
        ["git-crypt", *map(str, words)], cwd=repo.path, env=GIT_ENV, check=True, capture_output=True
    )


def use_lfs(repo):
    for side, command in LFS.items():
        repo.git("config", f"filter.lfs.{side}", command)


@dataclass
class Shaped:
    repo: Repo
    """The repository that gets the branch."""
    target: str
    prefix: str
    """The way from the target's folder to `app/`."""
    is_unlocked: bool


def build(folder, shapes):
    """`app/` holds the files to work on, and `far/` some that a sparse or partial clone lacks."""
    require(*(["git-lfs"] if "lfs" in shapes else []), *(["git-crypt"] if "crypt" in shapes else []))
    upstream = _upstream(folder, shapes)
    cuts = {"bare": "--bare", "shallow": "--depth=1", "blobless": "--filter=blob:none", "sparse": "--sparse"}
    options = [option for shape, option in cuts.items() if shape in shapes]
    if "lfs" in shapes:
        options += [f"--config=filter.lfs.{side}={command}" for side, command in LFS.items()]
    if "crlf" in shapes:
        options += ["--config=core.autocrlf=true", "--config=core.safecrlf=true"]
    repo = upstream.clone(folder / "project", *options)
    if "bare" in shapes and "lfs" in shapes:
        shutil.copytree(upstream.path / ".git/lfs", repo.path / "lfs")
    if "sparse" in shapes:
        repo.git("sparse-checkout", "set", "app")
    if "worktree" in shapes:
        repo = _linked(repo, folder / "linked", shapes)
    has_files = "bare" not in shapes or "worktree" in shapes
    if "submodules" in shapes and has_files:
        repo.git("submodule", "update", "--init")
    is_unlocked = "crypt" in shapes and has_files and "url" not in shapes
    if is_unlocked:
        crypt(repo, "unlock", folder / "key")
    if "url" in shapes:
        repo.git("config", "uploadpack.allowFilter", "true")
        if has_files:
            repo.git("checkout", "--quiet", "--detach")  # git takes no push to a branch that is checked out
        return Shaped(repo, f"file://{repo}", "app/", is_unlocked)
    if "subfolder" in shapes:
        return Shaped(repo, f"{repo}/app", "", is_unlocked)
    return Shaped(repo, str(repo), "app/", is_unlocked)


def _upstream(folder, shapes):
    options = ["--object-format=sha256"] if "sha256" in shapes else []
    repo = Repo(folder / "upstream", {"README": "A project.\n", "far/away": "First.\n"}, *options)
    repo.git("tag", "v1")
    attributes, files = [], {"far/away": "Second.\n", "app/keep": "Kept.\n", "app/edit.txt": "Old.\n"}
    if "lfs" in shapes:
        use_lfs(repo)
        attributes.append("*.big filter=lfs diff=lfs merge=lfs -text")
        files |= {"app/edit.big": "Old.\n", "app/keep.big": "Kept.\n"}
    if "crypt" in shapes:
        crypt(repo, "init")
        crypt(repo, "export-key", folder / "key")
        attributes.append("*.secret filter=git-crypt diff=git-crypt -text")
        files |= {"app/edit.secret": "Old.\n", "app/keep.secret": "Kept.\n"}
    if "submodules" in shapes:
        repo.git("submodule", "add", Repo(folder / "lib", {"value": "Kept.\n"}, *options), "app/lib")
    repo.commit(files | {".gitattributes": "".join(f"{line}\n" for line in attributes)})
    return repo


def _linked(repo, path, shapes):
    if "bare" not in shapes:
        repo.git("checkout", "--quiet", "--detach")
    repo.git("worktree", "add", "--quiet", path, "main")
    return Repo.at(path)
