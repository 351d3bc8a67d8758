"""`superloop watch` adds, lists and removes watches."""

from typing import Annotated, Any

import typer
from typer import Argument

from superloop.api import watches
from superloop.api.models import WatchInfo
from superloop.api.session import Session
from superloop.cli import start
from superloop.cli.shared import options as o
from superloop.cli.shared.options import option
from superloop.cli.shared.terminal import as_typed, inform, show, show_json
from superloop.model.durations import format_duration

command = typer.Typer(rich_markup_mode=None)
Name = Annotated[str, Argument(metavar="NAME", help="The watch's name.")]
START_OPTIONS = start.parameters_except(
    "goal", "goal_file", "issue", "name", "pr", "in_place", "detach", "verbose"
)


@command.command("add")
@o.with_parameters(START_OPTIONS)
def add(
    watch: Name,
    url: Annotated[str, Argument(metavar="REPO_URL", help="The repository, on a forge.")],
    label: Annotated[str, option("--label", metavar="LABEL", help="The label that asks for a run.")],
    every: Annotated[str, option("--every", metavar="TIME", help="How often to look (60s).")] = "60s",
    **options: Any,
) -> None:
    """Add a watch. It takes the options of `start`, and turns on --pr, --sandbox and --audit."""
    with Session(inform=inform) as session:
        show(_described(watches.add(session, watch, url, label, every, options)))


@command.command("list")
def list_(as_json: o.Json = False) -> None:
    """List the watches."""
    with Session(inform=inform) as session:
        found = watches.listing(session)
    if as_json:
        show_json([watch.as_json() for watch in found])
    elif found:
        show("\n\n".join(map(_described, found)))
    else:
        inform("No watches yet. `superloop watch add NAME REPO_URL --label LABEL` makes one.")


@command.command("remove")
def remove(name: Name) -> None:
    """Remove a watch. Its runs go on, and their pull requests are still looked after."""
    with Session(inform=inform) as session:
        watches.remove(session, name)
    show(f"Removed the watch {name}.")


def _described(watch: WatchInfo) -> str:
    lines = [f"{watch.name}: cannot be read"]
    if watch.repository:
        lines = [
            f"{watch.name}: issues of {watch.repository} with the label {watch.label}, "
            f"every {format_duration(watch.every)}",
            f"  runs      {watch.workflow} on {watch.target}, "
            f"{'in the' if watch.sandbox else 'with no'} sandbox",
        ]
    if watch.problem:
        lines.append(f"  problem   {as_typed(watch.problem)}")
    return "\n".join(lines)
