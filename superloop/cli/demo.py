"""`superloop demo` shows a workflow on the real stack, with a scripted agent."""

from pathlib import Path
from typing import Annotated

from superloop.api import runs
from superloop.cli.shared import exit_codes, following, text
from superloop.cli.shared import options as o
from superloop.cli.shared.options import option
from superloop.cli.shared.terminal import inform, show, show_json
from superloop.demo.stage import staged
from superloop.demo.stories import STORIES
from superloop.model.settings import DEFAULT_WORKFLOW

WORKFLOW_HELP = f"One of {', '.join(STORIES)} ({DEFAULT_WORKFLOW})."


def command(
    workflow: Annotated[
        str, option("-w", "--workflow", metavar="NAME", help=WORKFLOW_HELP)
    ] = DEFAULT_WORKFLOW,
    keep: Annotated[
        Path | None, option("--keep", metavar="DIR", help="Leave the demo's repository here.")
    ] = None,
    as_json: o.Json = False,
) -> int:
    with staged(workflow, keep, inform) as (session, run_id):
        row = following.until_settled(session, run_id, verbose=True)
        if as_json:
            show_json(runs.details(session, run_id).as_json())
        else:
            show(text.outcome(runs.page(session, run_id)))
        inform(f"\nThe demo's repository is kept in {keep}." if keep else "\nThe demo leaves nothing behind.")
        return exit_codes.of(row)
