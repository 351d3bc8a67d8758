"""What an adapter is. All its functions are pure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from superloop.model.agent import Call, Output, Reply
from superloop.model.events import Event, Kind


def verbatim(line: str) -> list[Event]:
    return [Event(Kind.SAID, line)] if line.strip() else []


@dataclass(frozen=True)
class Adapter:
    argv: Callable[[Call], list[str]]
    """The arguments after the agent's command. The prompt goes in on stdin."""
    events: Callable[[str], list[Event]]
    """What one line of stdout says. A line that it does not know says nothing."""
    reply: Callable[[Output], Reply]
    prompt: Callable[[str], str] = str
    """Escapes whatever the CLI would not pass on to the model as it stands."""
    remarks: Callable[[str], list[Event]] = verbatim
    """What one line of stderr says."""

    stall: float = 900
    """The default limit on silence outside a tool call; 0 for none."""
    inherits: tuple[str, ...] = ()
    """Patterns of the worker's variables that the agent needs."""
    keys: tuple[str, ...] = ()
    """The variables that hold an API key, which is billed by use."""
    reports_cost: bool = False
    sets: Mapping[str, str] = field(default_factory=dict)
    install: str = ""
    login: str = ""
    login_probe: tuple[str, ...] = ()
    """Arguments that exit 0, at no cost, if the CLI is logged in; none if it cannot tell."""
