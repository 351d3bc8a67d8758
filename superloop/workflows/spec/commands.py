"""Detects, from its text alone, a shell command that exits 0 whatever the code under test does."""

import re
import shlex
from pathlib import PurePath

ALWAYS = {"true", ":", "echo", "printf", "sleep", "pwd", "date", "whoami", "uname"}
FILTERS = {"cat", "tee", "head", "tail", "wc", "sort"}
# With one of these, a command's status is no longer that of its last part.
CONTROL_WORDS = {*"(){}!", "if", "for", "while", "until", "case", "set", "trap", "exec", "exit", "return"}


def cannot_fail(command: str) -> bool:
    """Returns True for e.g. `true`, `echo ok`, `pytest || true` or `pytest | tail`; False in doubt."""
    lexer = shlex.shlex(re.sub(r"(?<!\\)\n", " ; ", command).replace("\\\n", " "), punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, "" if "\n" in command else "#"
    parts: list[tuple[str, list[str]]] = [(";", [])]
    try:
        for word in lexer:
            if word in (";", "&&", "||", "|"):
                parts.append((word, []))
            else:
                parts[-1][1].append(word)
    except ValueError:
        return False

    pipelines: list[tuple[str, bool]] = []
    for joint, words in parts:
        if words and words[0] in CONTROL_WORDS and words != ["exit", "0"]:
            return False
        if "<<" in words:
            return False
        if words and joint == "|" and pipelines:
            pipelines[-1] = pipelines[-1][0], words[0] in FILTERS or _succeeds(words)
        elif words:
            pipelines.append((joint, _succeeds(words)))
    sure = True
    for joint, succeeds in pipelines:
        sure = {";": succeeds, "&&": sure and succeeds}.get(joint, sure or succeeds)
    return sure


def _succeeds(words: list[str]) -> bool:
    program, *arguments = [word for word in words if not re.match(r"\w+=", word)] or ["?"]
    name = PurePath(program).name
    if name in ("sh", "bash") and len(arguments) == 2 and arguments[0] == "-c":
        return cannot_fail(arguments[1].strip("'\""))
    return name in ALWAYS or words == ["exit", "0"]
