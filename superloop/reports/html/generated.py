"""Tells which files of a diff a tool wrote, so that the page can fold them."""

import re
import tempfile
from pathlib import Path, PurePosixPath

from superloop.reports.html.patch import File
from superloop.workspace.git import Git, GitFailed, nul_joined

NAMES = re.compile(
    r".+\.(lock|lockb|lockfile|lock\.(json|hcl))|.+-lock\.(json|yaml)|.+[.-]min\.(m?js|css)|.+\.(m?js|css)\.map"
    r"|npm-shrinkwrap\.json|go(\.work)?\.sum|Package\.resolved|pylock(\..+)?\.toml"
)
MINIFIABLE = {".js", ".mjs", ".cjs", ".css"}
MINIFIED_LINE = 500
"""A script or style sheet whose lines are longer than this, on average, is minified."""
VALUES = {"set": True, "true": True, "unset": False, "false": False}


def looks_generated(file: File, folders: list[str]) -> bool:
    """Returns True for a lock file, a source map, a minified file, or a file in a workflow's `folders`."""
    path = PurePosixPath(file.path)
    if NAMES.fullmatch(path.name) or any(map(path.is_relative_to, folders)):
        return True
    return path.suffix in MINIFIABLE and sum(map(len, file.lines)) > MINIFIED_LINE * len(file.lines)


def declared(git: Git, commit: str, paths: list[str]) -> dict[str, bool]:
    """Returns `linguist-generated` for each path that has it in the commit's `.gitattributes` files."""
    with tempfile.TemporaryDirectory(prefix="superloop-") as folder:
        aside = git.with_env(GIT_INDEX_FILE=Path(folder, "index"))
        try:
            aside("-c", "core.splitIndex=false", "read-tree", commit)
            said = aside(
                "check-attr", "--cached", "-z", "--stdin", "linguist-generated", stdin=nul_joined(paths)
            )
        except GitFailed:
            return {}
    words = said.split("\0")
    pairs = zip(words[::3], words[2::3], strict=False)
    return {path: VALUES[value] for path, value in pairs if value in VALUES}
