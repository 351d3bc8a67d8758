"""Which layers make a node's configuration and a run's settings."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, field_validator

from superloop.config.home import Home
from superloop.config.layers import Layer, keys_of, merged
from superloop.model.durations import Duration
from superloop.model.errors import BadInput
from superloop.model.notice import Occasion
from superloop.model.settings import AgentSettings, Commas, Dollars, Settings, Text, Texts


class NodeConfig(BaseModel, frozen=True):
    redis_url: Text | None = None
    concurrency: int = Field(default=2, ge=1, le=1000)
    flower_port: int | None = Field(default=None, ge=0, le=65535)
    flower_address: IPv4Address = IPv4Address("127.0.0.1")
    flower_login: Text | None = None
    lease: Annotated[Duration, Field(ge=1)] = 10
    daily_cost: Dollars | None = None
    daily_calls: int | None = Field(default=None, ge=1)
    notify: Texts = []
    notify_on: Annotated[list[Occasion], Commas] = [*Occasion]

    @field_validator("redis_url")
    @classmethod
    def _has_scheme(cls, url: str | None) -> str | None:
        if url and not url.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("expected a URL that starts with redis://, rediss:// or unix://")
        return url

    @property
    def pulse(self) -> float:
        """How often a lease is renewed, and the watchdog ticks."""
        return self.lease / 5


NODE_KEYS = keys_of(NodeConfig)
RUN_KEYS = keys_of(Settings) - {"config"}
# A repository may be a stranger's, so it does not choose programs, secrets or paths.
OPERATOR_KEYS = NODE_KEYS | {"agents", "adapter_command", "pass_env", "runs_dir", "target"}
UNATTENDED = {"autonomous": True}
"""The defaults of batches and schedules, which nobody is there to brief."""


def node_config(home: Home, **options: object) -> NodeConfig:
    return merged(NodeConfig, [_home_layer(home), Layer.from_environment(NODE_KEYS), _given(options)])


def run_settings(
    home: Home, options: dict[str, Any], config: Path | None = None, *, unattended: bool = False
) -> Settings:
    return settings_reader(home, UNATTENDED if unattended else {})([_given(options)], config)


def settings_reader(home: Home, defaults: dict[str, Any]) -> Callable[[list[Layer], Path | None], Settings]:
    """Layers the settings of any number of runs over `defaults`, and reads each file once."""
    weakest, environment = [_given(defaults), _home_layer(home)], Layer.from_environment(RUN_KEYS)
    named = cache(_named_layer)
    of_target = cache(lambda target: _target_layer(Path(os.path.expanduser(target))))

    def read(given: list[Layer], config: Path | None) -> Settings:
        strongest = [*named(config), environment, *given]
        target = merged(Settings, [*weakest, *strongest]).target
        return merged(Settings, _with_one_agent([*weakest, of_target(target), *strongest]))

    return read


def defined_agents(home: Home, config: str | None = None) -> dict[str, AgentSettings]:
    """As this node's config defines them now, with the `--config` file if that is still there."""
    files = [home.config, *([Path(config)] if config else [])]
    return merged(Settings, [Layer.from_file(file) for file in files]).agents


def amended(settings: Settings, options: dict[str, Any]) -> Settings:
    """`--may-edit` adds to the run's globs; any other option takes the old one's place."""
    may_edit = [*dict.fromkeys([*settings.may_edit, *(options.get("may_edit") or [])])]
    return merged(
        Settings, [Layer("options", settings.model_dump()), _given(options | {"may_edit": may_edit})]
    )


def _given(options: dict[str, Any]) -> Layer:
    return Layer("options", {key: value for key, value in options.items() if value not in (None, [], ())})


def _home_layer(home: Home) -> Layer:
    layer = Layer.from_file(home.config)
    layer.refuse_unknown(NODE_KEYS | RUN_KEYS)
    return layer


def _named_layer(path: Path | None) -> list[Layer]:
    if path is None:
        return []
    if not path.is_file():
        raise BadInput(f"--config: there is no file {path}.")
    return [_run_layer(path.resolve(), refused=NODE_KEYS), _given({"config": str(path.resolve())})]


def _target_layer(target: Path) -> Layer:
    """The nearest superloop.toml, from the target up to its repository's root."""
    folders = [target.resolve(), *target.resolve().parents] if target.is_dir() else []
    root = next((n for n, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    files = [folder / "superloop.toml" for folder in folders[: root + 1]]
    nearest = next((file for file in files if file.exists()), None)
    return _run_layer(nearest, refused=OPERATOR_KEYS) if nearest else Layer("options", {})


def _run_layer(path: Path, refused: set[str]) -> Layer:
    layer = Layer.from_file(path)
    for key in sorted(refused & layer.values.keys()):
        raise BadInput(f"{layer.spelled(key)} cannot be set here. Put it in $SUPERLOOP_HOME/config.toml.")
    layer.refuse_unknown(RUN_KEYS)
    return layer


def _with_one_agent(layers: list[Layer]) -> list[Layer]:
    """`adapter-command` plays every role, so it overrules the agents that weaker layers name."""
    for n, layer in reversed(list(enumerate(layers))):
        if "adapter_command" in layer.values:
            if "agent" in layer.values:
                raise BadInput(f"{layer.spelled('agent')} and adapter-command both name the agent. Keep one.")
            cleared = {"agent": None, "reviewer": None}
            return [*layers[:n], replace(layer, values=cleared | layer.values), *layers[n + 1 :]]
    return layers
