"""Makes other people's text safe to store and to show."""

import re

ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
URL_LOGIN = re.compile(r"(?<=://)(?!git@)[^/\s]{1,2000}@")
URL_SECRET = re.compile(r"([?&][\w-]{0,30}(?:token|password|secret|key)=)[^&\s\"'\\]+", re.IGNORECASE)


def plain(text: str) -> str:
    """Removes terminal escapes and control characters, and masks the secrets in URLs."""
    return masked(CONTROLS.sub("", ESCAPES.sub("", text)))


def masked(text: str) -> str:
    """Masks the secrets in URLs. JSON stays valid."""
    return URL_SECRET.sub(r"\1***", URL_LOGIN.sub("***@", text)) if "://" in text else text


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
