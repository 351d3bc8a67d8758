"""Defines the arguments and options that more than one command takes."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from superloop.api.errors import BadInput

F = TypeVar("F", bound=Callable[..., Any])


def option(*names: str, metavar: str, help: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


def one_of(run: object, batch: str | None) -> None:
    if bool(run) == bool(batch):
        raise BadInput("Name a run, or give --batch" + (", not both." if batch else "."))


RUN_HELP = "An id, a unique start of one, or a name."
One = str | None
Many = list[str] | None
RunName = Annotated[str, Argument(metavar="RUN", help=RUN_HELP, show_default=False)]
MaybeRun = Annotated[str | None, Argument(metavar="[RUN]", help=RUN_HELP, show_default=False)]

Batch = Annotated[str | None, option("--batch", metavar="ID", help="The runs of a batch.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Detach = Annotated[bool, Option("--detach", help="Print the run's id and do not follow it.")]
Verbose = Annotated[bool | None, Option("-v", "--verbose", help="Stream the agent's output.")]
Note = Annotated[str | None, option("--note", metavar="TEXT", help="An instruction for the agent.")]
Check = Annotated[Many, option("--check", metavar="CMD", help="A shell command that must pass. Repeatable.")]
MustPass = Annotated[
    Many,
    option(
        "--must-pass",
        metavar="GLOB",
        help="Tests that must pass; other old failures are tolerated. new:GLOB for one to add. Repeatable.",
    ),
]
TestReport = Annotated[
    Many,
    option("--test-report", metavar="GLOB", help="JUnit XML that a check writes; none for exit codes only."),
]
HiddenCheck = Annotated[
    Many, option("--hidden-check", metavar="CMD", help="A check that no agent is shown. Repeatable.")
]
Setup = Annotated[
    list[str] | None, option("--setup", metavar="CMD", help="Prepares each new checkout. Repeatable.")
]
Copy = Annotated[
    Many, option("--copy", metavar="GLOB", help="Ignored files to copy in, never committed. Repeatable.")
]
SandboxRead = Annotated[
    Many, option("--sandbox-read", metavar="PATH", help="More to read in the sandbox. Repeatable.")
]
SandboxHosts = Annotated[
    Many, option("--sandbox-hosts", metavar="HOST", help="More to reach from the sandbox. Repeatable.")
]
CheckTimeout = Annotated[
    One, option("--check-timeout", metavar="TIME", help="For one check or setup command (1h).")
]
MayEdit = Annotated[
    list[str] | None, option("--may-edit", metavar="GLOB", help="Guarded files that the work may change.")
]
MaxCalls = Annotated[
    str | None, option("--max-calls", metavar="N", help="Agent calls for the whole run (25 for task).")
]
MaxCost = Annotated[str | None, option("--max-cost", metavar="USD", help="For the whole run.")]
Deadline = Annotated[
    str | None, option("--deadline", metavar="WHEN", help="No agent works after this: 07:00, or 8h.")
]
CallTimeout = Annotated[str | None, option("--call-timeout", metavar="TIME", help="For one agent call (1h).")]
Concurrency = Annotated[str | None, option("--concurrency", metavar="N", help="Jobs at a time (2).")]
WebPort = Annotated[
    str | None, option("--web-port", metavar="PORT", help="7355 if it is free; 0 picks a free one.")
]
FlowerPort = Annotated[
    str | None, option("--flower-port", metavar="PORT", help="5555 if it is free; 0 picks a free one.")
]


def with_parameters(more: list[inspect.Parameter]) -> Callable[[F], F]:
    """Gives a command these parameters in place of its `**options`, so that Typer sees them."""

    def decorate(command: F) -> F:
        *own, _ = inspect.signature(command).parameters.values()
        every = [*own, *(parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in more)]
        command.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in every}
        return command

    return decorate
