"""Reads and merges layers of settings. A layer is a TOML file, the environment or the command line."""

import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from superloop.model.arguments import UnknownArgument, suggestion
from superloop.model.config_table import key_of
from superloop.model.errors import BadInput
from superloop.model.text import one_line
from superloop.workflow.snapshot import is_file

M = TypeVar("M", bound=BaseModel)
MAX_FILE_BYTES = 1_000_000
PATH_KEYS = ("runs_dir",)
SECRET_KEYS = {"env", "notify", "redis_url", "forges", "web_token", "web_read_token"}


@dataclass(frozen=True)
class Layer:
    source: Path | str
    """The origin of the values: a file, a place in one, `environment` or `options`."""
    values: dict[str, Any]

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Reads a TOML file. A file that is not there gives an empty layer."""
        if not path.exists():
            return cls(path, {})
        if not path.is_file():
            raise BadInput(f"{path} is not a regular file, so it cannot be a config file.")
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise BadInput(f"{path} is larger than 1 MB, the limit for a config file.")
            values = tomllib.loads(path.read_text("utf-8-sig"))
        except UnicodeDecodeError:
            raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except (OSError, tomllib.TOMLDecodeError) as error:
            raise BadInput(f"{path} cannot be read as TOML: {error}") from None
        return cls.from_table(values, path, path.parent)

    @classmethod
    def from_table(cls, table: dict[str, Any], source: Path | str, folder: Path) -> Self:
        """Reads a table of a config file, whose paths start at `folder`."""
        values = normalised(table, source)
        for key in [*PATH_KEYS, *(["workflow"] if is_file(values.get("workflow")) else [])]:
            if isinstance(values.get(key), str):
                values[key] = str(folder / os.path.expanduser(values[key]))
        return cls(source, values)

    @classmethod
    def from_environment(cls, keys: Collection[str], variables: Mapping[str, str]) -> Self:
        found = {key: variables.get(f"SUPERLOOP_{key.upper()}") for key in keys}
        return cls("environment", {key: value for key, value in found.items() if value})

    def spelled(self, key: str) -> str:
        """Returns the key as the person would write it in this layer, with the file if there is one."""
        if self.source == "environment":
            return f"SUPERLOOP_{key.upper()}"
        dashed = key.replace("_", "-")
        return f"--{dashed}" if self.source == "options" else f"{self.source}: {dashed}"

    def refuse_unknown(self, known: Collection[str]) -> None:
        for key in self.values:
            if key not in known:
                raise _not_a_setting(self.spelled(key), key, known)


def _not_a_setting(where: str, key: str, known: Collection[str]) -> BadInput:
    meant = "needs" if "depend" in key and "needs" in known else key
    hint = suggestion(meant.replace("_", "-"), [each.replace("_", "-") for each in known])
    return UnknownArgument(f"{one_line(where, 500)} is not a setting. {hint}")


def _inner_keys(model: type[BaseModel], title: str) -> set[str]:
    """Returns the keys that the tables under a title have, such as those of `[roles.NAME]`."""
    annotation = model.model_fields[title].annotation
    kinds = [kind for kind in [annotation, *get_args(annotation)] if isinstance(kind, type)]
    return {key for kind in kinds if issubclass(kind, BaseModel) for key in keys_of(kind)}


def normalised(table: dict[str, Any], source: Path | str) -> dict[str, Any]:
    """Gives each key one spelling, so that `max-calls`, `max_calls` and `Max-Calls` are the same."""
    result = {}
    for written, value in table.items():
        key = key_of(written)
        if key in result:
            raise BadInput(f"{source}: {written} is set twice.")
        result[key] = value
    return result


@cache
def keys_of(model: type[BaseModel]) -> set[str]:
    return {field.alias or name for name, field in model.model_fields.items()}


def _joined(tables: list[Any]) -> dict[str, Any]:
    """Joins tables. A later one's entries come last, so that they also win over another spelling."""
    joined: dict[str, Any] = {}
    for table in tables:
        if isinstance(table, dict):
            joined = {name: entry for name, entry in joined.items() if name not in table} | table
    return joined


def merged(model: type[M], layers: list[Layer]) -> M:
    """Builds the model from `layers`, which come weakest first. An error names the layer at fault."""
    keys = keys_of(model)
    winners = {key: layer for layer in layers for key in layer.values if key in keys}
    values = {key: layer.values[key] for key, layer in winners.items()}
    for title, value in values.items():
        if isinstance(value, dict):  # a table's entries come from every layer
            values[title] = _joined([layer.values.get(title) for layer in layers])
    try:
        return model.model_validate(values, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        key, *inner = first["loc"]
        where = ".".join([winners[str(key)].spelled(str(key)), *(p for p in inner if isinstance(p, str))])
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            raise _not_a_setting(where, str(inner[-1]), _inner_keys(model, str(key))) from None
        secret = SECRET_KEYS.intersection(first["loc"]) or isinstance(first["input"], dict | list)
        got = "" if secret else f" (got {one_line(repr(first['input']), 60)})"
        raise BadInput(f"{where}: {message}{got}.") from None
