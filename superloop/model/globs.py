"""Globs as people write them for files in a project."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def matches(file: str, globs: Iterable[str]) -> bool:
    """A glob that names a folder takes in all below it. One with no slash matches at any depth."""
    return any(_matches(file, glob.removeprefix("./").rstrip("/")) for glob in globs)


def _matches(file: str, glob: str) -> bool:
    forms = {glob.lstrip("/"), glob.replace("**/", ""), *([] if "/" in glob else [f"*/{glob}"])}
    return glob == "." or any(fnmatchcase(file, form + below) for form in forms for below in ("", "/*"))
