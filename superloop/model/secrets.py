"""Decides which values are secrets, masks them in text, and finds them in files.

Output is masked before it is parsed, so masking an ordinary word would damage answers and test results.
The more a secret looks like ordinary text, the fewer the places in which it counts.
"""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property, lru_cache
from urllib.parse import quote, unquote

from pydantic import JsonValue

from superloop.model.text import ESCAPES

MASK = "***"
SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?)(_|$)"
    r"|(^|_)(PASS|PW|PAT|PIN|AUTH|COOKIE|DSN|HEADERS?|SALT|WEBHOOK(_URL)?)$|_PWD$",
    re.I,
)
SETTING_NAME = re.compile(
    r"(?<!WEBHOOK)_(PATH|FILE|DIR|UR[LI]|ENDPOINT|HOST|PORT|NAME|PREFIX|TYPE|TTL|LENGTH|SIZE|ALG(ORITHM)?"
    r"|ISSUER|AUDIENCE|TIMEOUT|LIFETIME|EXPIR[A-Z_]*|MS|SECONDS|MINUTES|HOURS|DAYS)$",
    re.I,
)
"""A name such as TOKEN_URL or KEY_PATH is that of a setting about a secret."""
PASSWORDS_WITHIN = (
    re.compile(r"://([^/:@\s]*):(?!\1@)(?P<password>\S+)@"),
    re.compile(r"(?:password|pwd|secret|token|key)=(?P<password>[^;&\s]+)", re.I),
    re.compile(r"\b(?:Bearer|Basic) (?P<password>\S{8,})"),
)
RANDOM = re.compile(r"(?<![a-z\d])(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{20,}", re.I)
NO_VALUE = re.compile(
    r"|[01]|true|false|yes|no|on|off|none|null|\$\{.*\}|\$\(.*\)|(?-i:\$[A-Z_]+)|<.*>|\{\{.*\}\}"
    r"|[\w./~-]+\.(json|pem|key|p8|p12|pfx|jks|crt|txt|ya?ml)",
    re.I,
)
"""Matches a switch, a reference to another variable, a blank to fill, or the path of a key file."""
PLACEHOLDER = re.compile(
    r"((postgres(ql)?|mysql|mariadb|mongo(db)?|redis|rabbitmq|minio|elastic|django|app|db|api|jwt|admin|root"
    r"|guest|user|password|pass|secret|key|token|change|replace|me|this|in|not|a|my|your|here|dev(elopment)?"
    r"|prod(uction)?|test(ing)?|local(host)?|example|sample|default|placeholder|insecure|required|optional"
    r"|enabled|disabled|todo|xxx+)[-_ ]?)++",
    re.I,
)
"""Matches what people use where no real secret is needed, such as `postgres` or `change-me`."""
ORDINARY = re.compile(r".{0,3}|[A-Z]?[a-z_-]+|[A-Z_-]+|[\d.]+")
SHARED_LINE = re.compile(r"-----|Proc-Type:|b3BlbnNzaC1rZXktdjE")
"""Matches a line that all keys of one format have. The last is "openssh-key-v1" in base64."""
SHORTEST_IN_WORK = 6
"""A shorter secret occurs by chance in lock files and binary files."""
LONG = 8
"""A secret of this length is unlikely to occur by chance, so it is masked even inside a word."""
LONG_FOR_A_WORD = 16
# A word may also follow one of JSON's escapes, or a terminal's colour.
AFTER_ESCAPE = r"\\[nrt]|\[[\d;]*[mK]"
WORD_START, WORD_END = rf"(?<![^\W_])|{AFTER_ESCAPE}", r"(?![^\W_])"
NAME_START, NAME_END = rf"(?<![\w/\[-])(?<!\w\.)|{AFTER_ESCAPE}", r"(?![\w/-]|\.\w)"


class Shape(StrEnum):
    """How much a secret looks like ordinary text."""

    UNIQUE = auto()
    """It counts wherever it occurs."""
    SHORT = auto()
    """It counts as a whole word, as `hunter2` does."""
    WORD = auto()
    """It is a longer word or number, such as `swordfish`, and does not count inside a path or a test's id."""
    COMMON = auto()
    """It is a short word or a placeholder. It is masked beside its name, and any work may hold it."""


@dataclass(frozen=True)
class Secret:
    name: str
    """The variable or the key file that it comes from."""
    text: str = field(repr=False)
    shape: Shape = Shape.UNIQUE

    def masked_in(self, text: str) -> str:
        if self.shape is Shape.UNIQUE:
            return text.replace(self.text, MASK)
        return self._places.sub(rf"\1{MASK}", text)

    def is_leaked_by(self, content: bytes) -> bool:
        """Returns True if a file holds the secret, and that is no coincidence."""
        if self.shape is Shape.COMMON or self._bytes not in content:
            return False
        if self.shape is Shape.UNIQUE:
            return True
        before = rf"{re.escape(self.name)}\W{{1,6}}"
        if self.shape is Shape.SHORT and len(self.text) >= SHORTEST_IN_WORK:
            before = WORD_START
        return bool(re.search(os.fsencode(f"(?:{before}){re.escape(self.text)}{WORD_END}"), content))

    @cached_property
    def _bytes(self) -> bytes:
        return os.fsencode(self.text)

    @cached_property
    def _places(self) -> re.Pattern[str]:
        """Matches the text where it is to be masked, with what leads up to it as group 1."""
        literal = re.escape(self.text)
        starts = [rf"(?:{re.escape(self.name)}|[Pp]assword)(?:\W{{1,6}}| is )", rf"^(?={literal}\r?$)"]
        if self.shape is Shape.SHORT:
            starts.append(WORD_START)
        if self.shape is Shape.WORD:
            starts.append(f"(?:{NAME_START})(?={literal}{NAME_END})")
        return re.compile(f"({'|'.join(starts)}){literal}{WORD_END}", re.M)


def secrets_in(variables: Mapping[str, str], *, by_looks: bool = True) -> list[Secret]:
    """Lists the secrets as they may be printed. With `by_looks`, a value that only looks random is one."""
    return in_order(secret for name, value in variables.items() for secret in _of(name, value, by_looks))


def secrets_of_key(name: str, key: str) -> list[Secret]:
    """Lists the spellings of a value that is known to be secret, whatever its name."""
    key = key.strip()
    lines = [Secret(name, line) for line in _own_lines(key) if line != key]
    return [*_spellings(name, key), *lines] if key else []


def in_order(secrets: Iterable[Secret]) -> list[Secret]:
    """Puts the longest first, so that masking leaves no part of one showing. Of doubles, the first stays."""
    distinct: dict[tuple[str, str], Secret] = {}
    for secret in secrets:
        distinct.setdefault((secret.name, secret.text), secret)
    return sorted(distinct.values(), key=lambda secret: -len(secret.text))


def hidden(text: str, secrets: Sequence[Secret]) -> str:
    text = _masked(text, secrets)
    if "\x1b" in text:  # a highlight may lie inside a secret, which is whole again once colours are removed
        colourless = ESCAPES.sub("", text)
        if (masked := _masked(colourless, secrets)) != colourless:
            return masked
    return text


def hidden_in_json(value: JsonValue, secrets: Sequence[Secret]) -> JsonValue:
    """Masks each string, and leaves the numbers and the structure as they are."""
    match value:
        case str():
            return hidden(value, secrets)
        case list():
            return [hidden_in_json(item, secrets) for item in value]
        case dict():
            return {hidden(key, secrets): hidden_in_json(item, secrets) for key, item in value.items()}
    return value


def by_name(text: str, secrets: Sequence[Secret]) -> str:
    """Writes `$NAME` for each secret in a user's own words, so that an agent can still tell what is meant."""
    for secret in secrets:
        if secret.shape is Shape.UNIQUE:
            text = text.replace(secret.text, f"${secret.name}" if secret.name.isidentifier() else MASK)
    return text


def _masked(text: str, secrets: Sequence[Secret]) -> str:
    for secret in secrets:
        if secret.text in text:
            text = secret.masked_in(text)
    return text


@lru_cache(maxsize=4096)
def _of(name: str, value: str, by_looks: bool) -> tuple[Secret, ...]:
    """Returns a secret value and its parts, which a program may print by themselves."""
    value = value.strip()
    if NO_VALUE.fullmatch(value):
        return ()
    is_named = bool(SECRET_NAME.search(name)) and not SETTING_NAME.search(name)
    passwords = (found["password"] for pattern in PASSWORDS_WITHIN for found in pattern.finditer(value))
    parts = [each for each in passwords if not (PLACEHOLDER.fullmatch(each) or NO_VALUE.fullmatch(each))]
    if "PRIVATE KEY" in value:
        is_named = True
    elif (by_looks or is_named) and not value.startswith(("/", "~", ".")):
        parts += RANDOM.findall(value)
    if not (is_named or parts):
        return ()
    found = secrets_of_key(name, value)
    # A local database's password is often a word, such as `shop`, that the project is full of.
    for part in [*parts, *map(unquote, parts)]:
        if len(part) >= LONG_FOR_A_WORD or not ORDINARY.fullmatch(part):
            found += _spellings(name, part)
    return tuple(found)


def _own_lines(value: str) -> Iterator[str]:
    """Yields the lines of a key that no other key has."""
    for line in map(str.strip, re.split(r"\n|\\n", value)):
        if len(line) >= LONG_FOR_A_WORD and not SHARED_LINE.match(line) and not re.search(r"\s", line):
            yield line


def _spellings(name: str, text: str) -> list[Secret]:
    """Returns a secret as it is, and as JSON, a URL and base64 would hold it."""
    shape, data = _shape(text), os.fsencode(text)
    spellings = [text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]]
    if shape is Shape.UNIQUE:
        spellings += [quote(data, safe=""), *_in_base64(data)]
    return [Secret(name, spelling, shape) for spelling in dict.fromkeys(spellings)]


def _in_base64(data: bytes) -> Iterator[str]:
    """Yields the characters that stand for the data alone, for each of its three possible alignments."""
    for skipped in range(3):
        whole_groups = data[skipped : skipped + (len(data) - skipped) // 3 * 3]
        if len(whole_groups) >= LONG:
            yield base64.b64encode(whole_groups).decode()


def _shape(text: str) -> Shape:
    if PLACEHOLDER.fullmatch(text):
        return Shape.COMMON
    if not ORDINARY.fullmatch(text):
        return Shape.UNIQUE if len(text) >= LONG else Shape.SHORT
    if len(text) >= LONG_FOR_A_WORD:
        return Shape.UNIQUE
    return Shape.WORD if len(text) >= LONG else Shape.COMMON
