"""Gives a copy of a repository the user's git settings, less those that tie it to the user's own folder."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from superloop.workspace.git import Git, nul_split

Entry = tuple[str, str]

NOT_CARRIED = re.compile(
    r"core\.(bare|worktree|repositoryformatversion|filemode|symlinks|ignorecase|precomposeunicode|sharedrepository)"
    r"|core\.(trustctime|checkstat|hookspath|fsmonitor)|(extensions|include|includeif|index|maintenance|gc)\..*"
    r"|remote\..*\.(pushurl|mirror)|lfs\.storage"
)
FIXED = {
    "core.bare": "false",
    "core.logallrefupdates": "true",
    # Every file is checked out, and none is assumed to be unchanged.
    "core.sparsecheckout": "false",
    "core.ignorestat": "false",
    "core.splitindex": "false",
    "submodule.recurse": "false",
    # Nobody is there to type a passphrase.
    "commit.gpgsign": "false",
    "tag.gpgsign": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
FALLBACK = {"user.name": "superloop", "user.email": "superloop@localhost"}
INSIDE = (*FALLBACK, "core.autocrlf", "core.eol")
NAMES_PROGRAM = re.compile(r"filter\..+\.(clean|smudge|process)|merge\..+\.driver")
NO_PUSH = "pushing-is-disabled-in-superloop-workspaces"
LFS_FILTER = {
    "clean": "git-lfs clean -- %f",
    "smudge": "git-lfs smudge -- %f",
    "process": "git-lfs filter-process",
}


def entries(git: Git) -> list[Entry]:
    """Lists every setting that holds in a repository. Of two with one key, the later wins."""
    return [entry for _, entry in _scoped(git)]


def of_repository(source: Git) -> list[Entry]:
    """Lists the settings that hold in `source` and not everywhere, such as those of an `includeIf`."""
    everywhere, carried = set(_scoped(source.at(Path(os.sep)))), []
    for scope, (key, value) in _scoped(source):
        if key == "extensions.partialclone":
            carried.append((f"remote.{value}.promisor", "true"))
        elif _is_relative_path(key, value):
            carried.append((key, os.path.normpath(source.folder / value)))
        elif (scope, (key, value)) not in everywhere and not NOT_CARRIED.fullmatch(key):
            carried.append((key, value))
    return carried


def complete(git: Git, *, has_no_user: bool) -> None:
    """Adds what every copy needs. `has_no_user` means that nobody's checkout could have set LFS up."""
    assert git.git_dir
    found = dict(entries(git))
    more = FIXED | {key: value for key, value in FALLBACK.items() if not found.get(key)}
    if git.guard:  # the user's global settings are not inside a sandbox
        more |= {
            key: value
            for key, value in found.items()
            if value and (key in INSIDE or NAMES_PROGRAM.fullmatch(key))
        }
    if has_no_user and "lfs" not in filters(found) and shutil.which("git-lfs", path=git.env.get("PATH")):
        more |= {f"filter.lfs.{side}": command for side, command in LFS_FILTER.items()}
    for name in filters(found | more):
        # Otherwise git goes on without a filter that fails, and would store a secret in plaintext.
        more[f"filter.{name}.required"] = "true"
        for key in (f"filter.{name}.clean", f"filter.{name}.smudge"):
            more.setdefault(key, found.get(key) or "cat")
    for key in found:
        if remote := re.fullmatch(r"(remote\..+)\.url", key):
            more[f"{remote[1]}.pushurl"] = NO_PUSH
    append(git.git_dir, more.items())


def inherit_upstream(git: Git, branch: str, base: str | None) -> None:
    """Lets `@{upstream}` mean on the run's branch what it means on the user's."""
    assert git.git_dir
    if base and os.fsencode(f'[branch "{branch}"]') not in (git.git_dir / "config").read_bytes():
        found = dict(entries(git))
        defaults = {"remote": "origin", "merge": f"refs/heads/{base}"}
        append(
            git.git_dir,
            [
                (f"branch.{branch}.{key}", found.get(f"branch.{base}.{key}", value))
                for key, value in defaults.items()
            ],
        )


def filters(settings: dict[str, str]) -> set[str]:
    """Returns the names of the filters that have a command."""
    keys = (key for key, value in settings.items() if value)
    return {found[1] for key in keys if (found := re.fullmatch(r"filter\.(.+)\.(clean|smudge|process)", key))}


def append(git_dir: Path, more: Iterable[Entry]) -> None:
    """Writes many settings at once, where `git config` would take a process for each."""
    with (git_dir / "config").open("ab") as file:
        for key, value in more:
            section, _, rest = key.partition(".")
            subsection, dot, name = rest.rpartition(".")
            header = f"{section} {_quoted(subsection)}" if dot else section
            file.write(os.fsencode(f"[{header}]\n\t{name} = {_quoted(value)}\n"))


def _is_relative_path(key: str, value: str) -> bool:
    names_a_path = re.fullmatch(r"remote\..*\.url|core\.(excludes|attributes)file", key)
    return bool(names_a_path and value and not re.match(r"[/~%]|[^/]*:", value))


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'


def _scoped(git: Git) -> list[tuple[str, Entry]]:
    words, found = nul_split(git.raw("config", "--list", "--show-scope", "-z")), []
    for scope, setting in zip(words[::2], words[1::2], strict=True):
        key, has_value, value = setting.partition("\n")
        if scope != "command":
            found.append((scope, (key, value if has_value else "true")))
    return found
