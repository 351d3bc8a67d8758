"""Applies a repository's superloop.toml to the user's settings, as far as each field's rule permits.

A repository may be a stranger's. It can describe its project and tighten a limit, but never loosen one.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from superloop.config.home import Home
from superloop.config.layers import Layer, keys_of, merged
from superloop.model.errors import BadInput
from superloop.model.in_repository import InRepository
from superloop.model.settings import DEFAULT_STALL, Settings
from superloop.model.text import one_line
from superloop.workflow import registry, snapshot
from superloop.workflow.audit import AUDITOR
from superloop.workflow.role import Role

M = TypeVar("M", bound=BaseModel)
Key = tuple[str, ...]
"""A setting's name, after those of the tables that hold it."""
ONLY_INSTALLED = "A workflow runs outside the sandbox, so only an installed one can be named from there."


@dataclass(frozen=True)
class UserLayers:
    weaker: list[Layer]
    """The defaults and the top of the user's config. The repository may tighten these."""
    stronger: list[Layer]
    """What the user has said about this project or run. It overrules the repository."""

    @property
    def every(self) -> list[Layer]:
        return [*self.weaker, *self.stronger]


@dataclass(frozen=True)
class RepositoryConfig:
    folder: Path
    layer: Layer
    home: Home

    def applied(self, settings: Settings, user: UserLayers) -> Settings:
        """Returns `settings`, which are those of `user`, with what the repository may add to them."""
        asked = self._asked(Settings, user)
        calls = settings.max_calls or registry.chosen(settings, self.home.workflows).max_calls
        result = settings
        if ("workflow",) in asked:
            name = asked["workflow",][1]
            if snapshot.is_file(name):
                raise BadInput(f"{self.layer.spelled('workflow')} names a file. {ONLY_INSTALLED}")
            result = result.model_copy(update={"workflow": name})
        for workflow in registry.every().values():
            if keys_of(workflow.options) & self.layer.values.keys():
                options = workflow.options.of(settings)
                options = self._tightened(options, self._asked(workflow.options, user), {})
                result = result.model_copy(update=options.model_dump(mode="json"))
        unset = self._limits_in_effect(result) | {("max_calls",): calls}
        result = self._tightened(result, asked, unset)
        wanted = result.max_calls or registry.chosen(result, self.home.workflows).max_calls
        if wanted > calls:
            raise self._refusal(("workflow",), f"would raise max-calls from {calls} to {wanted}")
        added = [pattern for pattern in result.copy_globs if pattern not in settings.copy_globs]
        return result.model_copy(update={"repository_copy": added})

    def _asked(self, model: type[BaseModel], user: UserLayers) -> dict[Key, tuple[InRepository, Any]]:
        """Returns what the file sets, less what the user has overruled. Refuses a key that has no rule."""
        overruled, given = _keys_set(model, user.stronger), _keys_set(model, user.every)
        asked = {}
        for key, rule, value in _leaves(merged(model, [self.layer]), only_set=True):
            if key in overruled or (rule and rule.is_only_default and key in given):
                continue
            if rule is None:
                raise self._refusal(key, "cannot be set here")
            asked[key] = rule, value
        return asked

    def _tightened(self, users: M, asked: dict[Key, tuple[InRepository, Any]], unset: dict[Key, Any]) -> M:
        """`unset` has the limits that hold where the user's value is None."""
        current = {key: value for key, _, value in _leaves(users, only_set=False) if value is not None}
        values = users.model_dump()
        for key, (rule, value) in asked.items():
            allowed = current.get(key, unset.get(key))
            if not rule.permits(value, allowed):
                limit = (
                    "the default" if allowed is None else f"your setting or the default ({_shown(allowed)})"
                )
                raise self._refusal(key, f"= {_shown(value)} is looser than {limit}")
            table = values
            for name in key[:-1]:
                table = table.setdefault(name, {})
            table[key[-1]] = rule.combine(value, allowed)
        changed = type(users).model_validate({key[0]: values[key[0]] for key in asked})
        return users.model_copy(update={name: getattr(changed, name) for name in changed.model_fields_set})

    def _limits_in_effect(self, settings: Settings) -> dict[Key, Any]:
        """Returns the limits whose defaults depend on the workflow or the role."""
        workflow = registry.chosen(settings.model_copy(update={"best_of": 1}), self.home.workflows)
        limits: dict[Key, Any] = {
            ("stall",): DEFAULT_STALL,
            ("iterations",): workflow.default_iterations(settings),
            ("call_timeout",): min((role.time_limit for role in workflow.roles), default=Role.time_limit),
        }
        built_in = [role for each in registry.every().values() for role in each.roles]
        times = {role.name.lower(): role.time_limit for role in [AUDITOR, *built_in, *workflow.roles]}
        for name in merged(Settings, [self.layer]).roles:
            limits["roles", name, "call_timeout"] = settings.call_timeout or times.get(name, Role.time_limit)
        return limits

    def _refusal(self, key: Key, why: str) -> BadInput:
        name = ".".join([self.layer.spelled(key[0]), *(part.replace("_", "-") for part in key[1:])])
        return BadInput(f"{name} {why}. {where_to_put(self.folder, self.home)}")


def where_to_put(folder: Path, home: Home) -> str:
    table = f"[projects.{json.dumps(str(folder), ensure_ascii=False)}]"
    return f"Only you can allow that. To allow it or overrule it, set it under {table} in {home.config}."


def find(target: Path, home: Home) -> RepositoryConfig | None:
    """Reads the nearest superloop.toml, looking from the target up to its repository's root."""
    if not target.is_dir():
        return None
    folders = [target.resolve(), *target.resolve().parents]
    depth = next((n for n, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    for folder in folders[: depth + 1]:
        if (file := folder / "superloop.toml").exists():
            return RepositoryConfig(folder, Layer.from_file(file), home)
    return None


def _leaves(
    table: BaseModel, *, only_set: bool, above: Key = ()
) -> Iterator[tuple[Key, InRepository | None, Any]]:
    """Yields each setting with its rule and value. A table that has no rule counts as one setting."""
    for name, field in type(table).model_fields.items():
        if only_set and name not in table.model_fields_set:
            continue
        key, value = (*above, field.alias or name), getattr(table, name)
        rule = next((each for each in field.metadata if isinstance(each, InRepository)), None)
        entries = {key: value}
        if rule and isinstance(value, dict):
            entries = {(*key, title): entry for title, entry in value.items()}
        for inner, entry in entries.items():
            if rule and isinstance(entry, BaseModel):
                yield from _leaves(entry, only_set=only_set, above=inner)
            else:
                yield inner, rule, entry


def _keys_set(model: type[BaseModel], layers: list[Layer]) -> set[Key]:
    return {key for key, _, _ in _leaves(merged(model, layers), only_set=True)}


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return one_line(json.dumps(value, ensure_ascii=False), 80)
