"""Loads a node's configuration and a run's settings from files, the environment and options."""

import os
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, partial
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, IPvAnyAddress, field_validator

from superloop.config import repository
from superloop.config.caller import Caller, require_usable
from superloop.config.home import Home
from superloop.config.layers import Layer, keys_of, merged
from superloop.config.projects import layers_for, read_projects
from superloop.config.repository import ONLY_INSTALLED, RepositoryConfig, UserLayers
from superloop.model.durations import Duration
from superloop.model.errors import BadInput
from superloop.model.notice import NoticeKind
from superloop.model.settings import (
    URL,
    AgentSettings,
    Commas,
    Dollars,
    ForgeSettings,
    Settings,
    Text,
    Texts,
)
from superloop.workflow import registry, snapshot


def _token(text: str) -> str:
    if not re.fullmatch(r"[!-~]{16,200}", text):
        raise ValueError("expected 16 to 200 characters with no spaces, as from `openssl rand -hex 24`")
    return text


Token = Annotated[Text, AfterValidator(_token)]


class NodeConfig(BaseModel, frozen=True):
    redis_url: Text | None = None
    concurrency: int = Field(default=2, ge=1, le=1000)
    flower_port: int | None = Field(default=None, ge=0, le=65535)
    flower_address: IPv4Address = IPv4Address("127.0.0.1")
    flower_login: Text | None = None
    web: bool = True
    web_port: int | None = Field(default=None, ge=0, le=65535)
    web_address: IPvAnyAddress = IPv4Address("127.0.0.1")
    web_token: Token | None = None
    web_read_token: Token | None = None
    web_url: Text | None = None
    forges: dict[str, ForgeSettings] = {}
    forge_poll: Annotated[Duration, Field(ge=1)] = 60
    lease: Annotated[Duration, Field(ge=1)] = 10
    keep_runs: Annotated[Duration, Field(ge=1)] | None = None
    keep_workspaces_mb: float = Field(default=1000, ge=0)
    daily_cost: Dollars | None = None
    daily_calls: int | None = Field(default=None, ge=1)
    notify: Texts = []
    notify_on: Annotated[list[NoticeKind], Commas] = [*NoticeKind]

    @field_validator("redis_url")
    @classmethod
    def _has_scheme(cls, url: str | None) -> str | None:
        if url and not url.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("expected a URL that starts with redis://, rediss:// or unix://")
        return url

    @field_validator("web_url")
    @classmethod
    def _is_origin(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", url, re.I | re.A):
            raise ValueError("expected a URL with no path, such as https://superloop.example.com")
        return url and re.sub(r"(^http:.*):80$|(^https:.*):443$", r"\1\2", url.lower().rstrip("/"))

    @property
    def heartbeat(self) -> float:
        """The seconds between two renewals of a lease, and between two ticks of the watchdog."""
        return self.lease / 5


NODE_KEYS = keys_of(NodeConfig)
HOME_KEYS = NODE_KEYS | {"projects"}
BEFORE_PROJECTS = {"agents", "target"}
"""These are read before the project is known, or with none, so they cannot be a project's."""
SHARED_KEYS = keys_of(Settings) - {"config", "workflow_snapshot", "repository_copy"}
ADDED_TO = ("may_edit", "copy_globs", "sandbox_read", "sandbox_hosts")
UNATTENDED = {"autonomous": True}
"""The default settings of batches and schedules, where nobody is present to brief the agent."""


@cache
def run_keys() -> set[str]:
    """Returns the keys of a run's settings. This imports every workflow, for the keys of its own."""
    return SHARED_KEYS.union(*(keys_of(workflow.options) for workflow in registry.every().values()))


def node_config(home: Home, **options: object) -> NodeConfig:
    return merged(
        NodeConfig, [_home_layer(home), Layer.from_environment(NODE_KEYS, os.environ), _given(options)]
    )


def run_settings(
    home: Home, caller: Caller, options: dict[str, Any], defaults: dict[str, Any] | None = None
) -> Settings:
    """Returns the settings of one run. `options` may name a config file, under `config`."""
    Layer("options", options).refuse_unknown(run_keys() | {"config"})
    given = _given(options)
    if isinstance(file := given.values.get("workflow"), os.PathLike):
        given.values["workflow"] = os.fspath(file)
    config = config_file(caller, given.values.pop("config", None))
    return settings_reader(home, caller, defaults or {})([given], config)


def config_file(caller: Caller, option: object) -> Path | None:
    """Returns the file that the option `config` names."""
    if not isinstance(option, str | os.PathLike | None):
        raise BadInput("--config: expected the path of a file.")
    if not option:
        return None
    require_usable(os.fspath(option), caller.folder, "--config")
    return caller.absolute(os.fspath(option))


def settings_reader(
    home: Home, caller: Caller, defaults: dict[str, Any]
) -> Callable[[list[Layer], Path | None], Settings]:
    """Returns a function that layers one run's settings over `defaults`. It reads each file only once."""
    home_layer = _home_layer(home)
    weaker, projects = [_given(defaults), home_layer], read_projects(home_layer, home.config)
    for project in projects:
        _require_run_keys(project.layer, home, also_refused=BEFORE_PROJECTS)
    environment = Layer.from_environment(run_keys(), caller.variables)
    operators = [home.config, environment.source, *(project.layer.source for project in projects)]
    named, of_target = cache(partial(_named_layer, home)), cache(partial(_repository_config, home))
    of_projects, pinned = cache(partial(layers_for, projects)), cache(snapshot.take)
    option_models = [workflow.options for workflow in registry.every().values()]

    def read(given: list[Layer], config: Path | None) -> Settings:
        strongest = [*named(config), environment, *given]
        target = merged(Settings, [*weaker, *strongest]).target
        if not URL.fullmatch(target) or os.path.isdir(caller.absolute(target)):
            target = str(caller.absolute(target))
        layers = _with_one_agent([*weaker, *of_projects(target), *strongest])
        settings = merged(Settings, layers)
        if settings.runs_dir:
            require_usable(settings.runs_dir, caller.folder, "runs-dir")
        more = {"target": target, "runs_dir": settings.runs_dir and str(caller.absolute(settings.runs_dir))}
        workflow_layer = next((layer for layer in reversed(layers) if "workflow" in layer.values), None)
        if workflow_layer and snapshot.is_file(workflow_layer.values["workflow"]):
            if caller.is_remote and workflow_layer.source not in operators:
                raise BadInput(f"{workflow_layer.spelled('workflow')} names a file. {ONLY_INSTALLED}")
            file = caller.absolute(str(workflow_layer.values["workflow"]).strip())
            more |= {"workflow": file.name.lower(), "workflow_snapshot": pinned(file, home.workflows)}
        for model in option_models:
            more |= merged(model, layers).model_dump(mode="json")
        settings = settings.model_copy(update=more)
        if own := of_target(Path(target)):
            return own.applied(settings, UserLayers(weaker, layers[len(weaker) :]))
        return settings

    return read


def defined_agents(home: Home, config: str | None = None) -> dict[str, AgentSettings]:
    """Returns the agents that this node's config defines now, and the `--config` file if it still exists."""
    files = [home.config, *([Path(config)] if config else [])]
    return merged(Settings, [Layer.from_file(file) for file in files]).agents


def amended(settings: Settings, options: dict[str, Any]) -> Settings:
    """Applies new options to a run's settings. Those of `ADDED_TO` add; any other replaces the old value."""
    given = merged(Settings, [_given(options)])
    changes = {key: getattr(given, key) for key in given.model_fields_set}
    for key in ADDED_TO:
        changes[key] = [*dict.fromkeys([*getattr(settings, key), *getattr(given, key)])]
    return settings.model_copy(update=changes)


def _given(options: dict[str, Any]) -> Layer:
    return Layer("options", {key: value for key, value in options.items() if value not in (None, [], ())})


def _home_layer(home: Home) -> Layer:
    layer = Layer.from_file(home.config)
    if layer.values.keys() - HOME_KEYS - SHARED_KEYS:  # most commands need not import the workflows
        layer.refuse_unknown(HOME_KEYS | run_keys())
    return layer


def _named_layer(home: Home, path: Path | None) -> list[Layer]:
    if path is None:
        return []
    if not path.is_file():
        raise BadInput(f"--config: there is no file {path}.")
    layer = Layer.from_file(path.resolve())
    _require_run_keys(layer, home)
    return [layer, _given({"config": str(path.resolve())})]


def _repository_config(home: Home, target: Path) -> RepositoryConfig | None:
    found = repository.find(target, home)
    if found:
        _require_run_keys(found.layer, home, also_refused=BEFORE_PROJECTS)
    return found


def _require_run_keys(layer: Layer, home: Home, also_refused: Collection[str] = ()) -> None:
    for key in layer.values:
        if key in HOME_KEYS or key in also_refused:
            raise BadInput(f"{layer.spelled(key)} cannot be set here. Put it at the top of {home.config}.")
    layer.refuse_unknown(run_keys())


def _with_one_agent(layers: list[Layer]) -> list[Layer]:
    """Clears the agents that weaker layers name if `adapter-command` is set, as it plays every role."""
    for n, layer in reversed(list(enumerate(layers))):
        if "adapter_command" in layer.values:
            if "agent" in layer.values:
                raise BadInput(f"{layer.spelled('agent')} and adapter-command both name the agent. Keep one.")
            cleared = {"agent": None, "reviewer": None}
            return [*layers[:n], replace(layer, values=cleared | layer.values), *layers[n + 1 :]]
    return layers
