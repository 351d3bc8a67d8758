"""`superloop merge` merges finished runs into the user's branch, one after another."""

from typing import Annotated

from typer import Argument, Option

from superloop.api import merging
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared import text
from superloop.cli.shared.options import Many, One, option
from superloop.cli.shared.terminal import inform, show


def command(
    names: Annotated[Many, Argument(metavar="[RUN]...", help=o.RUN_HELP, show_default=False)] = None,
    batch: o.Batch = None,
    into: Annotated[One, option("--into", metavar="BRANCH", help="Not the run's base branch.")] = None,
    squash: Annotated[
        bool, Option("--squash", help="One commit for each run, with your identity, signing and hooks.")
    ] = False,
    message: Annotated[One, option("-m", "--message", metavar="TEXT", help="For one run's --squash.")] = None,
    update: Annotated[bool, Option("--update", help="Update the runs that would be set aside.")] = False,
) -> int:
    o.one_of(names, batch)
    with Session(inform=inform) as session:
        if names and len(names) == 1 and not update:
            show(text.merged(merging.merge(session, names[0], into, squash=squash, message=message)))
            return 0
        results = []
        for result in merging.merge_all(
            session, names or [], batch, into, squash=squash, message=message, update=update
        ):
            show(text.merged(result))
            results.append(result)
    set_aside = [result.next_step for result in results if result.next_step]
    merged = sum(result.changed for result in results)
    there = len(results) - merged - len(set_aside)
    already = f" {there} there already," if there else ""
    show(f"\n{merged} merged,{already} {len(set_aside)} set aside.")
    if set_aside:
        show(text.commands(set_aside))
    return int(bool(set_aside))
