"""Reads the secrets out of env files, key files and local settings that a run's agent can open."""

import codecs
import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from superloop.model.globs import matches
from superloop.model.held_back import INSTALLED, MARKERS
from superloop.model.secrets import Secret, secrets_in, secrets_of_key

MAX_BYTES = 256_000
ENV_FILE = re.compile(r"(^|\.)(env|envrc|flaskenv|dev\.vars)([._-]|$)", re.I)
KEY_FILE = re.compile(
    r"(?<![a-z])(secrets?|credentials?|tokens?|passwords?|(api)?keys?|service.?account|npmrc|pypirc|netrc"
    r"|id_(rsa|dsa|ecdsa|ed25519)|pem|p8|p12|pfx|jks|keystore)(?![a-z])",
    re.I,
)
"""Matches the path of a file that is named for its secrets."""
PUBLIC_FILE = re.compile(r"\.(example|sample|template|dist|pub|crt|md|html|map|lock)$", re.I)
BINARY_KEYS = (".p12", ".pfx", ".jks", ".keystore", ".der", ".key")
PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?-----END [A-Z ]*-----", re.S)
COMMENTED_OUT = re.compile(r"^[ \t]*#+[ \t]*(?=(export )?\w+=)", re.M)
NETRC_PASSWORD = re.compile(r"\bpassword\s+(\S+)")
CODE = re.compile(r"[A-Za-z_][\w.]*[(\[].*|[A-Za-z_]+(\.[A-Za-z_]+)+[,;]?|[{(\[].*")
"""Matches what a settings file assigns that is no literal, such as `os.environ["KEY"]`."""


def secrets_among(root: Path, names: Iterable[str]) -> list[Secret]:
    """Reads each file that is named. Inside a folder, only env files and key files are read."""
    files = (file for name in names for file in _files_at(root, name))
    return [secret for file in files for secret in _secrets_of(root, file)]


def _files_at(root: Path, name: str) -> Iterator[str]:
    if not os.path.isdir(root / name):
        yield name
    for parent, folders, files in os.walk(root / name):
        if matches(os.path.basename(parent), [*INSTALLED, ".git"]) or not {*MARKERS}.isdisjoint(files):
            folders.clear()
            continue
        folder = os.path.relpath(parent, root)
        is_for_keys = KEY_FILE.search(os.path.basename(parent))
        for file in files:
            if is_for_keys or ENV_FILE.search(file) or KEY_FILE.search(file):
                yield f"{folder}/{file}"


def _secrets_of(root: Path, name: str) -> list[Secret]:
    file = root / name
    with suppress(OSError):  # a file that cannot be read is not copied either
        if not PUBLIC_FILE.search(name) and file.is_file() and file.stat().st_size <= MAX_BYTES:
            return secrets_in_file(name, file.read_bytes())
    return []


def secrets_in_file(name: str, data: bytes) -> list[Secret]:
    path = PurePath(name)
    is_utf_16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf_16 else "utf-8-sig", errors="replace")
    text = text.replace("\r\n", "\n").strip()
    if "\0" in text:
        return _of_binary_key(name, data) if path.suffix in BINARY_KEYS else []
    is_env = bool(ENV_FILE.search(path.name))
    is_key_file = bool(KEY_FILE.search(name)) and not is_env
    keys = PRIVATE_KEY.findall(text)
    if is_key_file and re.fullmatch(r"[^\s={]+=*", text):  # the file is one key, or one login
        keys.append(text)
    if path.name.endswith("netrc"):
        keys += NETRC_PASSWORD.findall(text)
    found = [secret for key in keys for secret in secrets_of_key(name, key)]
    for variable, value in _settings(path, PRIVATE_KEY.sub("", text) if is_key_file else text):
        # In a data file, a field that is called just "key" is a record's id.
        if is_env or is_key_file or variable.lower() != "key":
            found += secrets_in({variable.replace("-", "_"): value}, by_looks=is_env)
    if path.name == ".git-credentials":
        found += [secret for line in text.split() for secret in secrets_in({name: line})]
    return found


def _of_binary_key(name: str, data: bytes) -> list[Secret]:
    """A piece of the file stands for it. The longest without padding or line ends is sure to be random."""
    piece = max(re.split(rb"[\0\r\n]", data), key=len)[-48:]
    return [Secret(name, os.fsdecode(piece))] if len(piece) >= 16 else []


def _settings(path: PurePath, text: str) -> Iterable[tuple[str, str]]:
    # These two are slow to import, and most runs copy no such file.
    import yaml
    from dotenv.parser import parse_stream

    with suppress(ValueError, RecursionError):
        if text.startswith(("{", "[")):
            return [*_leaves("", json.loads(text))]
    with suppress(yaml.YAMLError):
        if path.suffix in (".yml", ".yaml"):
            return [*_scalars(yaml.scan(text))]
    # Unlike `dotenv_values`, this keeps each value of a variable that is set twice, and logs nothing.
    bindings = parse_stream(io.StringIO(COMMENTED_OUT.sub("", text)))
    pairs = [(each.key, each.value) for each in bindings if each.key and each.value]
    if ENV_FILE.search(path.name):
        return pairs
    return [(key, value) for key, value in pairs if not CODE.fullmatch(value)]


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    match value:
        case dict():
            for key, item in value.items():
                yield from _leaves(key, item)
        case list():
            for item in value:
                yield from _leaves(name, item)
        case str():
            yield name, value


def _scalars(tokens: Iterable[object]) -> Iterator[tuple[str, str]]:
    """Yields each `name: value` of a YAML file. Its tokens do without the tags that an application adds."""
    from yaml import ScalarToken, ValueToken

    listed = [*tokens]
    for name, colon, value in zip(listed, listed[1:], listed[2:], strict=False):
        if isinstance(name, ScalarToken) and isinstance(colon, ValueToken) and isinstance(value, ScalarToken):
            yield name.value, value.value
