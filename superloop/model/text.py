"""Makes other people's text safe to store and to show."""

import re
import unicodedata
from collections.abc import Callable, Iterable

ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
URL_LOGIN = re.compile(r"(?<=://)(?!git@)[^/\s]{1,2000}@")
URL_SECRET = re.compile(r"([?&][\w-]{0,30}(?:token|password|secret|key)=)[^&\s\"'\\]+", re.IGNORECASE)
UNUSUAL = re.compile(r"[^\t\n -~]")
HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp", "Zs"}
# These fillers and variation selectors count as letters or marks, and yet they draw nothing.
BLANKS = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0000-\U000e0fff]"
)


class ForPerson(str):
    """This text tells of a hidden check, so it must not reach anything that an agent may read."""


def plain(text: str) -> str:
    """Removes terminal escapes and control characters, and masks the secrets in URLs."""
    return masked(CONTROLS.sub("", ESCAPES.sub("", text)))


def masked(text: str) -> str:
    """Masks the secrets in URLs. JSON stays valid."""
    return URL_SECRET.sub(r"\1***", URL_LOGIN.sub("***@", text)) if "://" in text else text


def code_point(character: str) -> str:
    """Names a character as `<U+202E>`, or as `<0xFF>` if it stands for a byte that is not UTF-8."""
    number = ord(character)
    return f"<0x{number - 0xDC00:02X}>" if 0xDC80 <= number <= 0xDCFF else f"<U+{number:04X}>"


def visible(code: str, mark: Callable[[str], str] = code_point) -> str:
    """Replaces each character that a reader could not see, or that a terminal would obey, with its mark."""

    def shown(match: re.Match[str]) -> str:
        is_hidden = unicodedata.category(match[0]) in HIDDEN_CATEGORIES or BLANKS.match(match[0])
        return mark(match[0]) if is_hidden else match[0]

    return UNUSUAL.sub(shown, code)


def printable(name: str) -> str:
    """Escapes the bytes of a file's name that are not UTF-8, which JSON cannot hold."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(plain(text[: width * 8]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def clip(text: str, size: int) -> str:
    """Cuts text to about `size` bytes by dropping the middle, because output says most at its two ends."""
    data = text.encode(errors="replace")
    if len(data) > size:
        data = data[: size // 3] + b"\n[...]\n" + data[-(size * 2 // 3) :]
    return data.decode(errors="ignore")


def listing(names: list[str], most: int = 8, *, total: int = 0) -> str:
    """Lists the first names. `total` is how many there are, if `names` holds only some."""
    rest = max(total, len(names)) - len(names[:most])
    more = f" and {rest} more" if rest else ""
    return ", ".join(one_line(name, 120) for name in names[:most]) + more


def worth_saying(items: Iterable[str]) -> list[str]:
    """Tidies an agent's list: each item once and on one line, without those that only say "None"."""
    lines = (one_line(item, 500) for item in items)
    says_nothing = re.compile(r"\W*((none|n/a|nothing)( \w+)?\W*)?", re.IGNORECASE)
    return [line for line in dict.fromkeys(lines) if not says_nothing.fullmatch(line)]


def in_a_row(items: Iterable[str]) -> str:
    """Joins an agent's findings with semicolons, whether or not it wrote them as sentences."""
    return "; ".join(item.strip().removesuffix(".") for item in items)
