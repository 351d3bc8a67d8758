"""`superloop resume-scan` leads a new agent to the unfinished work that an earlier one kept by hand."""

from typing import Annotated

from typer import Option

from superloop.api import manual_runs
from superloop.api.session import Session
from superloop.cli.shared.terminal import inform, show
from superloop.model.text import one_line


def command(
    everywhere: Annotated[bool, Option("--all", help="In every folder.")] = False,
    prompt_only: Annotated[
        bool, Option("--prompt-only", help="Print the latest one's resume prompt, or nothing.")
    ] = False,
) -> None:
    with Session(inform=inform) as session:
        if prompt_only:
            if prompt := manual_runs.resume_prompt(session, everywhere=everywhere):
                show(prompt)
            return
        found = manual_runs.unfinished(session, everywhere=everywhere)
    for run in found:
        whose = " (the queue has it)" if run.taken_over else ""
        show(f"{run.id}  {run.status}{whose}  {run.folder}  {one_line(run.title, 80)}")
        for line in run.in_flight:
            show(f"  in flight: {line}")
    inform(
        "`superloop resume-scan --prompt-only` prints how to go on." if found else "Nothing is unfinished."
    )
