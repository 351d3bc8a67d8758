"""Finds the secrets among environment variables, and masks them in what a program prints.

Output is masked before it is parsed, so masking an ordinary word would damage answers and test results.
The more a secret looks like ordinary text, the fewer the places in which it is masked.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

MASK = "***"
SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?)(_|$)"
    r"|(^|_)(PASS|PW|PAT|PIN|AUTH|COOKIE|DSN|HEADERS?|SALT|WEBHOOK(_URL)?)$|_PWD$",
    re.I,
)
PASSWORDS_WITHIN = (
    re.compile(r"://[^/:@\s]*:(\S+)@"),
    re.compile(r"(?:password|pwd|secret|token|key)=([^;&\s]+)", re.I),
    re.compile(r"\b(?:Bearer|Basic) (\S{8,})"),
)
RANDOM = re.compile(r"(?<![a-z\d])(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{20,}", re.I)
SWITCH = re.compile(r"|[01]|true|false|yes|no|on|off|none|null", re.I)
ORDINARY = re.compile(r".{0,3}|[A-Z]?[a-z_-]+|[A-Z_-]+|[\d.]+")
LONG = 8
"""A secret of this length is unlikely to occur by chance, so it is masked even inside a word."""
LONG_FOR_A_WORD = 16
# A word may also follow one of JSON's escapes, or a terminal's colour.
WORD_START, WORD_END = r"(?<![^\W_])|\\[nrt]|\[[\d;]*[mK]", r"(?![^\W_])"


@dataclass(frozen=True)
class Secret:
    text: str
    places: re.Pattern[str] | None = None
    """Matches the text where it is to be masked, with what leads up to it as group 1. None is anywhere."""


def secrets_in(variables: Mapping[str, str]) -> list[Secret]:
    """Lists the secrets as they may be printed, longest first so that no part of one is left showing."""
    found = (
        _secret(name, spelling)
        for name, value in variables.items()
        for text in _secret_texts(name, value.strip())
        for spelling in (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    )
    return sorted(dict.fromkeys(found), key=lambda secret: -len(secret.text))


def hidden(text: str, secrets: Iterable[Secret]) -> str:
    for secret in secrets:
        if secret.text in text:
            text = secret.places.sub(rf"\1{MASK}", text) if secret.places else text.replace(secret.text, MASK)
    return text


def _secret_texts(name: str, value: str) -> Iterator[str]:
    """Yields a secret value and its parts, which a program may print by themselves."""
    passwords = [password for pattern in PASSWORDS_WITHIN for password in pattern.findall(value)]
    tokens = [] if value.startswith(("/", "~", ".")) else RANDOM.findall(value)
    if SWITCH.fullmatch(value) or not (SECRET_NAME.search(name) or passwords or tokens):
        return
    yield value
    yield from (line for line in map(str.strip, value.splitlines()) if len(line) >= LONG_FOR_A_WORD)
    # A local database's password is often a word, such as `postgres`, that the project is full of.
    for part in [*passwords, *map(unquote, passwords), *tokens]:
        if len(part) >= LONG_FOR_A_WORD or not ORDINARY.fullmatch(part):
            yield part


def _secret(name: str, text: str) -> Secret:
    if len(text) >= LONG:
        return Secret(text)
    literal = re.escape(text)
    if not ORDINARY.fullmatch(text):
        return Secret(text, re.compile(rf"({WORD_START}){literal}{WORD_END}"))
    after_its_name = rf"(?:{re.escape(name)}|[Pp]assword)(?:\W{{1,6}}| is )"
    alone = rf"^(?={literal}\r?$)"
    return Secret(text, re.compile(rf"({after_its_name}|{alone}){literal}{WORD_END}", re.M))
