"""`superloop submit` queues a batch file."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from superloop.api import submitting
from superloop.api.session import Session
from superloop.cli.shared import batch_progress
from superloop.cli.shared.terminal import inform, show
from superloop.model.text import one_line


def command(
    file: Annotated[Path, Argument(help="YAML, JSON, JSON Lines or CSV.", show_default=False)],
    again: Annotated[bool, Option("--again", help="Even if the same batch has not finished.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only check the file, and list its runs.")] = False,
    wait: Annotated[bool, Option("--wait", help="Stay until every run is at rest.")] = False,
) -> int:
    with Session(inform=inform) as session:
        batch = submitting.submit_batch(session, file, again=again, dry_run=dry_run)
        if batch.id is None:
            for n, entry in enumerate(batch.entries, 1):
                show(f"{entry.name or n}\t{entry.workflow}\t{one_line(entry.goal, 80)}")
            inform(f"Nothing was submitted. {batch.worst_case}")
            return 0
        count = len(batch.entries)
        show("\n".join(entry.id for entry in batch.entries if entry.id))
        inform(f"Batch {batch.id}: {count:,} run{'s' if count > 1 else ''}. {batch.worst_case}")
        return batch_progress.follow(session, batch.id, inform) if wait else 0
