"""Reads the text of a batch from a file or from stdin, and says which format it is in."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from superloop.config.batch_markdown import BOX
from superloop.model.batch import MAX_BYTES
from superloop.model.errors import BadInput

STDIN = "stdin"
COLUMN = "(?:goal|goal.file|title|title 1|summary|subject)"
SIGNS = {
    ".jsonl": re.compile(r'\A\s*\{(?:.*\}[ \t]*\n\s*\{|(?!.*"(?:runs|tasks|userStories)" *:).*\}\s*\Z)'),
    ".json": re.compile(r'\A\s*(?:\[\s*)?(?:\{\s*"|(?<=\[)\]\s*\Z)'),
    ".yaml": re.compile(r"^(?:[Rr]uns:\s*(?:$|[\[#])|(?:- +| +|[-\[{ ].*[{,] *)goal(?:[-_]file)?:\s)", re.M),
    ".md": BOX,
    ".csv": re.compile(rf'^"?{COLUMN}"?[,;\t]|[,;\t]"?{COLUMN}"?(?:[,;\t]|$)', re.I | re.M),
}
"""Stdin has no name, so its format is the one whose sign comes first in it."""


@dataclass(frozen=True)
class Source:
    name: str
    suffix: str
    text: str


def read_source(file: Path | BinaryIO) -> Source:
    if isinstance(file, Path):
        return Source(str(file), file.suffix.lower(), read_text(file, MAX_BYTES))
    text = _decoded(file, STDIN, MAX_BYTES)
    starts = {suffix: found.start() for suffix, sign in SIGNS.items() if (found := sign.search(text))}
    if starts:
        return Source(STDIN, min(starts, key=starts.__getitem__), text)
    if re.search(rf"\b{COLUMN}\b", text, re.I):  # a single column, or a header with spaces in it
        return Source(STDIN, ".csv", text)
    raise BadInput(
        f"{STDIN} holds no checklist, no CSV with a goal or Title column, and no YAML or JSON runs."
    )


def read_text(path: Path, most: int) -> str:
    try:
        with path.open("rb") as stream:
            return _decoded(stream, str(path), most)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}.") from None


def _decoded(stream: BinaryIO, file: str, most: int) -> str:
    data = stream.read(most + 1)
    if len(data) > most:
        raise BadInput(f"{file} is larger than the limit of {most // 1_000_000} MB.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet: CSV UTF-8).") from None
