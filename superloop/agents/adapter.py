"""Defines an adapter, which tells superloop how to drive one agent CLI. All its functions are pure."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from superloop.model.agent import Agent, Call, Output, Reply
from superloop.model.events import Event, Kind
from superloop.model.settings import DEFAULT_STALL


def verbatim(line: str) -> list[Event]:
    return [Event(Kind.SAID, line)] if line.strip() else []


@dataclass(frozen=True)
class Sandbox:
    """Tells how to try the sandbox in which a CLI runs its tools."""

    trial: Callable[[Agent, bool], list[str]]
    """Returns the arguments that start it at no cost, for a role that writes or not. It may return none."""
    complaint: re.Pattern[str]
    """Finds the line of a failed trial's stderr that blames the sandbox."""


@dataclass(frozen=True)
class Needs:
    """Lists what a CLI needs in superloop's sandbox. Names are those in its config folder."""

    folder: str
    """The config folder, which lies in the user's home unless `variable` says otherwise."""
    variable: str
    conversations: str
    """The only part of the folder that outlives a call."""
    copied: Mapping[str, Callable[[bytes], bytes]]
    """The settings and logins, each with a function that leaves out what is not to go in."""
    read: tuple[str, ...]
    """The instructions and extensions, which are read-only."""
    hosts: tuple[str, ...]
    cloud_hosts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """More hosts, by a variable that a cloud provider needs. `{}` stands for its value."""
    files: tuple[str, ...] = ()
    """The variables that name a file, such as a service account's key."""
    variable_names_home: bool = False
    """If true, the variable names the folder that holds the config folder."""


@dataclass(frozen=True)
class Adapter:
    argv: Callable[[Call], list[str]]
    """Returns the arguments that follow the agent's command. The prompt goes in on stdin."""
    events: Callable[[str], list[Event]]
    """Turns one line of stdout into events. A line that it does not know gives none."""
    reply: Callable[[Output], Reply]
    prompt: Callable[[str], str] = str
    """Escapes whatever the CLI would not pass on to the model as it stands."""
    remarks: Callable[[str], list[Event]] = verbatim
    """Turns one line of stderr into events."""

    stall: float = DEFAULT_STALL
    """The seconds for which the agent may be silent outside a tool call, by default. 0 means no limit."""
    inherits: tuple[str, ...] = ()
    """The name patterns of the worker's environment variables that the agent needs."""
    keys: tuple[str, ...] = ()
    """The variables that hold an API key, which is billed by use."""
    clouds: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The variables that switch the CLI to a cloud provider, each with the name patterns that it needs."""
    reports_cost: bool = False
    sandbox: Sandbox | None = None
    needs: Needs | None = None
    sets: Mapping[str, str] = field(default_factory=dict)
    install: str = ""
    login: str = ""
    login_probe: tuple[str, ...] = ()
    """The arguments that exit 0, at no cost, if the CLI is logged in. They are empty if it cannot tell."""
