"""Matches a project's file paths against globs as people write them."""

import re
from collections.abc import Iterable
from fnmatch import translate
from functools import lru_cache


def matches(file: str, globs: Iterable[str]) -> bool:
    """Returns True if a glob matches the file or a folder above it. A bare name matches at any depth."""
    return bool(_pattern(tuple(globs)).match(file))


@lru_cache(maxsize=64)
def _pattern(globs: tuple[str, ...]) -> re.Pattern[str]:
    forms = (form for glob in globs for form in _forms(glob.removeprefix("./").rstrip("/")))
    return re.compile("|".join(translate(form + below) for form in forms for below in ("", "/*")) or "(?!)")


def _forms(glob: str) -> set[str]:
    if glob in ("", "."):
        return {"*"}
    return {glob.lstrip("/"), glob.replace("**/", ""), *([] if "/" in glob else [f"*/{glob}"])}
