"""Copies files that git does not track from the user's folder into a checkout."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from superloop.model.errors import BadInput
from superloop.model.settings import Settings
from superloop.model.target import Target
from superloop.workspace.expand import expand
from superloop.workspace.git import Git, nul_joined

# The instructions and rules that the agent CLIs read from a project, and that people keep out of git.
AGENT_FILES = (
    *("CLAUDE.md", "CLAUDE.local.md", ".mcp.json", ".claude/CLAUDE.md", ".claude/settings.json"),
    *(".claude/settings.local.json", ".claude/agents", ".claude/commands", ".claude/hooks", ".claude/rules"),
    *(".claude/skills", "AGENTS.md", "AGENTS.override.md", ".agents/skills", ".codex/config.toml"),
    *("GEMINI.md", ".gemini/settings.json", ".geminiignore"),
)


def matching(target: Target, pattern: str) -> list[str]:
    """Lists what a `--copy` glob names, from the repository's root. That may be `../shared` too."""
    from_root = PurePath(target.from_root(pattern))
    if from_root.is_absolute() or from_root.name in ("", "..") or from_root.parts.count("..") > 1:
        raise BadInput(f"--copy {pattern}: give a path inside the target or beside it, such as .env.")
    root = Path(target.location)
    found = [os.path.relpath(path, root) for path in expand(Path(str(target)), pattern)]
    return sorted(name for name in found if name != "." and ".git" not in PurePath(name).parts)


def require_match(target: Target, pattern: str) -> None:
    if target.is_url or not matching(target, pattern):
        raise BadInput(f"--copy {pattern} matches no file in {target}.")


def agent_files(git: Git, target: Target) -> list[str]:
    """Lists the project's local instructions and rules for agents, which git ignores."""
    root = Path(target.location)
    folders = [PurePath(target.folder), *PurePath(target.folder).parents]
    there = [folder / name for folder in folders for name in AGENT_FILES if (root / folder / name).exists()]
    if target.is_url or not there:
        return []
    # git will not look beyond a link, such as a `.claude` that leads to someone's dotfiles.
    asked = {str(name): str(name.parent if (root / name.parent).is_symlink() else name) for name in there}
    ignored = git.at(root).maybe("check-ignore", "-z", "--stdin", stdin=nul_joined(asked.values())) or ""
    return [name for name in asked if asked[name] in ignored.split("\0")]


def copy_in(git: Git, target: Target, names: list[str]) -> list[str]:
    """Returns what was copied into the checkout. A file that is there already is left as it is."""
    if not names:
        return []
    tracked = set(git.names("ls-files", "-z"))
    folders = {str(parent) for name in tracked for parent in PurePath(name).parents}
    root = Path(target.location)

    def untracked(candidates: Iterable[str]) -> Iterator[str]:
        for name in candidates:
            if name in folders and (root / name).is_dir() and (name in names or is_inside(target, name)):
                yield from untracked(f"{name}/{child}" for child in os.listdir(root / name))
            elif name not in tracked and (root / name).exists():
                yield name

    copied, named, here = [], set(names), git.folder.resolve()
    for name in sorted(set(untracked(names))):
        copy = (here / name).parent.resolve() / PurePath(name).name
        # A tracked link may lead out of the checkout, to the user's own file.
        is_ours = copy.is_relative_to(here.parent if name.startswith("../") else here)
        if is_ours and not os.path.lexists(copy):
            # Only a link that was itself named is followed out of the project.
            _copy(git, root / name, copy, follows=name in named or is_inside(target, name))
            _repoint_links(copy, root, here)
            copied.append(os.path.relpath(copy, here))
    return [name for name in copied if not name.startswith("../")]


def _copy(git: Git, original: Path, copy: Path, *, follows: bool) -> None:
    """The links inside a folder stay links, as those of `node_modules/.bin` must."""

    def skipped(folder: str, names: list[str]) -> list[str]:
        git.check_stop()
        return [".git"]

    copy.parent.mkdir(parents=True, exist_ok=True)
    if original.is_symlink() and not follows:
        copy.symlink_to(original.readlink())
    elif original.is_dir():
        shutil.copytree(original, copy, symlinks=True, ignore=skipped)
    elif original.is_file():
        shutil.copy2(original, copy)


def _repoint_links(folder: Path, root: Path, here: Path) -> None:
    """An absolute link into the user's folder would have a check read, and an agent write, the original."""
    for parent, folders, files in os.walk(folder):
        for link in filter(Path.is_symlink, (Path(parent, name) for name in [*folders, *files])):
            if (leads_to := link.readlink()).is_relative_to(root):
                link.unlink()
                link.symlink_to(here / leads_to.relative_to(root))


def of_settings(target: Target, settings: Settings) -> list[str]:
    """Lists what a run copies. A link may have appeared since the repository's globs were checked."""
    return [
        name
        for pattern in settings.copy_globs
        for name in matching(target, pattern)
        if pattern not in settings.repository_copy or is_inside(target, name)
    ]


def is_inside(target: Target, name: str) -> bool:
    """Returns True if a path from the root, with its links followed, is a file or folder of the project."""
    root = Path(os.path.realpath(target.location))
    real = Path(os.path.realpath(root / name))
    return root in real.parents and ".git" not in real.relative_to(root).parts
