"""Finds the files that git would store in a form that the project does not intend, for want of a filter."""

import re
import tempfile
from pathlib import Path, PurePath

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
    """Lists the files whose filter is lacking, or that would store in plaintext what `base` encrypts."""
    assert git.git_dir
    names = [name for name in names if (git.folder / name).is_file()]
    now = of_files(git, names)
    missing = lacking(git, {*now.values()})
    exposed: set[str] = set()
    # Our copy's own config names every filter that is set up, so this needs no git process.
    set_up = re.findall(r'\[filter "(.*)"\]', (git.git_dir / "config").read_text(errors="replace"))
    if any(map(ENCRYPTS.search, set_up)):
        exposed = _secrets_among(
            git, base, [name for name in names if not ENCRYPTS.search(now.get(name, ""))]
        )
    return [name for name in names if now.get(name) in missing or name in exposed]


def _secrets_among(git: Git, base: str, names: list[str]) -> set[str]:
    """Finds the files that `base` encrypts: under that name, moved under the same last name, or copied."""
    with tempfile.TemporaryDirectory(dir=git.git_dir) as folder:
        at_base = git.with_env(GIT_INDEX_FILE=Path(folder, "index"))
        at_base("read-tree", base)
        before = of_files(at_base, at_base.names("ls-files", "-z"), "--cached")
        secrets = {name for name, used in before.items() if ENCRYPTS.search(used)}
        at_base.maybe(
            "checkout-index", f"--prefix={folder}/plain/", "-z", "--stdin", stdin=nul_joined(secrets)
        )
        contents = {file.read_bytes() for file in Path(folder, "plain").rglob("*") if file.is_file()} - {b""}
    moved = {PurePath(name).name for name in secrets if not (git.folder / name).exists()}
    return {
        name
        for name in names
        if name in secrets or PurePath(name).name in moved or (git.folder / name).read_bytes() in contents
    }
