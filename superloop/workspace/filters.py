"""Finds the files that git would store in a form that the project does not intend, for want of a filter."""

import os
import re
from pathlib import Path

from superloop.workspace import git_config
from superloop.workspace.git import Git, nul_joined

ENCRYPTS = re.compile(r"crypt|secret|sops|vault|agebox|^(git-?)?age$")
UNSET = ("unspecified", "unset", "set")


def of_files(git: Git, names: list[str], *options: str) -> dict[str, str]:
    """Returns the filter that the attributes give each file, for the files that have one."""
    words = git("check-attr", *options, "-z", "--stdin", "filter", stdin=nul_joined(names)).split("\0")
    return {name: value for name, value in zip(words[::3], words[2::3], strict=False) if value not in UNSET}


def lacking(git: Git, wanted: set[str]) -> set[str]:
    """Returns the filters that are not set up here, and without which a file must not be stored.

    Any other filter is optional, as it is to the user's own git.
    """
    needed = {name for name in wanted if name == "lfs" or ENCRYPTS.search(name)}
    return needed and needed - git_config.filters(dict(git_config.entries(git)))


def unfiltered(git: Git, base: str, names: list[str]) -> list[str]:
    """Lists the files whose filter is lacking, or that were encrypted at `base` and would not be now."""
    assert git.git_dir
    names = [name for name in names if (git.folder / name).is_file()]
    now = of_files(git, names)
    missing = lacking(git, {*now.values()})
    before: dict[str, str] = {}
    # Our copy's own config names every filter that is set up, so this needs no git process.
    set_up = re.findall(r'\[filter "(.*)"\]', (git.git_dir / "config").read_text(errors="replace"))
    if any(map(ENCRYPTS.search, set_up)):
        at_base = git.with_env(GIT_INDEX_FILE=git.git_dir / f"base-{os.getpid()}.index")
        at_base("read-tree", base)
        before = of_files(at_base, names, "--cached")
        Path(at_base.env["GIT_INDEX_FILE"]).unlink()
    return [
        name
        for name in names
        if now.get(name) in missing
        or (ENCRYPTS.search(before.get(name, "")) and not ENCRYPTS.search(now.get(name, "")))
    ]
