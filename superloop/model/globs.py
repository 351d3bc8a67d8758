"""Matches a project's file paths against globs, each of which means what it would in a .gitignore."""

import re
import string
from collections.abc import Iterable
from functools import lru_cache

NOTHING = "(?!)"
MEMBER = r"\[:\w*:\]|(?:\\.|[^\\])(?:-(?:\\.|[^\\\]]))?"
TOKEN = re.compile(rf"\[([!^]?+)((?>{MEMBER})(?>(?!\])(?:{MEMBER}))*+)\]|\\.|.", re.DOTALL)
CLASSES = {
    "[:alnum:]": string.ascii_letters + string.digits,
    "[:alpha:]": string.ascii_letters,
    "[:blank:]": " \t",
    "[:digit:]": string.digits,
    "[:lower:]": string.ascii_lowercase,
    "[:punct:]": string.punctuation,
    "[:space:]": " \t\r\n",
    "[:upper:]": string.ascii_uppercase,
    "[:xdigit:]": string.hexdigits,
}


def matches(file: str, globs: Iterable[str]) -> bool:
    """Returns True if a glob matches the file or a folder above it. A bare name matches at any depth.

    As in git's pathspecs, a glob also matches the path that it spells, such as `app/[id]`, and `!` is an
    ordinary character. So no glob takes away what another has matched.
    """
    return bool(_pattern(tuple(globs)).match(file))


def parts_of(glob: str) -> list[str]:
    """Splits a glob at the slashes that are outside brackets."""
    parts = [""]
    for token in TOKEN.finditer(glob):
        if token[0] == "/":
            parts.append("")
        else:
            parts[-1] += token[0]
    return [part for part in parts if part not in ("", ".")]


@lru_cache(maxsize=64)
def _pattern(globs: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(_path_regex, globs)) or NOTHING, re.DOTALL)


def _path_regex(glob: str) -> str:
    parts = parts_of(glob)
    if not parts:
        return "."
    spelled = re.escape("/".join(parts)) + r"(?:/|\Z)"
    *folders, last = parts
    if "/" not in glob.rstrip("/"):
        folders = ["**"]
    above = "".join(map(_folder_regex, folders))
    end = "/" if glob.endswith("/") else r"(?:/|\Z)"
    return f"{spelled}|{above}{_name_regex(last)}{end}"


def _folder_regex(part: str) -> str:
    if re.fullmatch(r"\*\*+", part):
        return "(?:[^/]*+/)*"
    return f"{_name_regex(part)}/"


def _name_regex(part: str) -> str:
    """Translates what stands between two slashes."""
    pieces = [""]
    for token in TOKEN.finditer(part):
        if token[0] == "*":
            pieces.append("")
        else:
            pieces[-1] += _character_regex(token)
    if len(pieces) == 1:
        return pieces[0]
    # An atomic group never tries a later place, so many stars cannot make the match slow.
    middle = "".join(f"(?>[^/]*?{piece})" for piece in pieces[1:-1])
    return f"{pieces[0]}{middle}[^/]*{pieces[-1]}"


def _character_regex(token: re.Match[str]) -> str:
    if token[2]:
        members = "|".join(map(_member_regex, re.findall(MEMBER, token[2], re.DOTALL)))
        return f"(?{'!' if token[1] else '='}{members})[^/]"
    if token[0] in ("[", "\\"):  # git matches nothing with an open bracket or escape
        return NOTHING
    if token[0] == "?":
        return "[^/]"
    return re.escape(token[0][-1])


def _member_regex(member: str) -> str:
    """Translates one class, range or character from between brackets."""
    if member in CLASSES:
        return f"[{re.escape(CLASSES[member])}]"
    if member.startswith("[:"):
        return NOTHING
    characters = re.sub(r"\\(.)", r"\1", member, flags=re.DOTALL)
    first, last = characters[0], characters[-1]
    return f"[{re.escape(first)}-{re.escape(max(first, last))}]"
