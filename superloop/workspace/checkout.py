"""Makes a private clone at one commit, with its submodules and its `--copy` files."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from superloop.model.target import Target
from superloop.workspace.git import Git
from superloop.workspace.target import copied_files

# What merely running code leaves behind. It is never an agent's work, even where nothing ignores it.
CACHES = ("__pycache__", "*.pyc", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store")


def clone(git: Git, source: str | Path, commit: str, target: Target, ref: str | None = None) -> None:
    """Clones `source` into `git.folder` at `commit`, and fetches `ref` too.

    The clone's `origin` is the target, and cannot be pushed to.
    """
    git.folder.parent.mkdir(parents=True, exist_ok=True)
    apart = ["--separate-git-dir", str(git.git_dir)] if git.git_dir else []
    Git(git.folder.parent, git.env)(
        "clone", "--quiet", "--no-checkout", "--origin=origin", *apart, "--", source, git.folder
    )
    git("config", "remote.origin.url", target.location)
    if ref:
        git("fetch", "--quiet", "--no-tags", "--", source, ref)
    git("checkout", "--quiet", "--detach", commit)
    _isolate_with_submodules(
        git, Path(target.location), trusted=not target.is_url or target.location.startswith("file:")
    )


def _isolate_with_submodules(git: Git, original: Path, *, trusted: bool) -> None:
    git("config", "remote.origin.pushurl", "pushing-is-disabled-in-superloop-workspaces")
    exclude(git, CACHES)
    for path, name in declared_submodules(git).items():
        # The user's own checkout of it needs no network and no login.
        if trusted and (original / path / ".git").exists():
            git("config", f"submodule.{name}.url", original / path)
        allow = ["-c", "protocol.file.allow=always"] if trusted else []
        git(*allow, "submodule", "--quiet", "update", "--init", "--checkout", "--", path)
        _isolate_with_submodules(git.inside(path), original / path, trusted=trusted)


def gitlinks(git: Git) -> list[str]:
    entries = git.names("ls-files", "--stage", "-z")
    return [entry.partition("\t")[2] for entry in entries if entry.startswith("160000")]


def declared_submodules(git: Git) -> dict[str, str]:
    """Returns the name of each submodule in `.gitmodules`, by its path."""
    if not (git.folder / ".gitmodules").exists():
        return {}
    listed = (
        git.maybe("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$") or ""
    )
    pairs = (entry.partition("\n") for entry in listed.split("\0") if entry)
    names = {path: key.removeprefix("submodule.").removesuffix(".path") for key, _, path in pairs}
    return {path: names[path] for path in gitlinks(git) if path in names}


def copy_in(git: Git, target: Target, patterns: list[str]) -> list[str]:
    """Copies the `--copy` files in, and lists them. A tracked file is left as the commit has it."""
    tracked = set(git.names("ls-files", "-z")) if patterns else set()
    files = [str(file) for pattern in patterns for file in copied_files(target, pattern)]
    untracked = [file for file in files if file not in tracked]
    for file in untracked:
        (git.folder / file).parent.mkdir(parents=True, exist_ok=True)
        (git.folder / file).unlink(missing_ok=True)
        shutil.copy2(Path(target.location, file), git.folder / file)
    exclude(git, map(literal, untracked))
    return untracked


def literal(path: str) -> str:
    """Returns a gitignore pattern that matches exactly this path."""
    return "/" + re.sub(r"([][*?\\ ])", r"\\\1", path).replace("\n", "?")


def exclude(git: Git, patterns: Iterable[str]) -> None:
    if lines := "".join(f"{pattern}\n" for pattern in patterns):
        file = Path(git.git_dir or git("rev-parse", "--absolute-git-dir"), "info", "exclude")
        file.parent.mkdir(exist_ok=True)
        with file.open("ab") as stream:
            stream.write(os.fsencode(lines))


def exclude_untracked(git: Git) -> None:
    """Keeps what `--setup` made out of the work. A new folder goes whole, with all that it will hold."""
    made = git.names(
        "ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory"
    )
    exclude(git, map(literal, made))
    for path in declared_submodules(git):
        exclude_untracked(git.inside(path))


def remove(folder: Path) -> None:
    """Deletes a folder. Some tools leave read-only folders inside, so those are made writable first."""
    for parent, children, _ in os.walk(folder):
        for child in (Path(parent, name) for name in children):
            if not child.is_symlink() and not os.access(child, os.R_OK | os.W_OK | os.X_OK):
                child.chmod(0o700)
    if folder.exists():
        shutil.rmtree(folder)
