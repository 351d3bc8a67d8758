"""The command that submits a batch."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from superloop.cli.terminal import show, tell
from superloop.model.text import one_line


def submit(
    file: Annotated[Path, Argument(help="YAML, JSON, JSON Lines or CSV.", show_default=False)],
    again: Annotated[bool, Option("--again", help="Even if the same batch has not finished.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only check the file, and list its runs.")] = False,
    wait: Annotated[bool, Option("--wait", help="Stay until every run is at rest.")] = False,
) -> int:
    """Submit a batch, all or nothing, and print its runs' ids."""
    from superloop.cli import batches, follow
    from superloop.config.batch import read_batch
    from superloop.config.home import Home
    from superloop.config.load import node_config
    from superloop.engine.batch import draft_batch, submit_batch
    from superloop.services.connect import connected
    from superloop.wiring import drafter

    home = Home.from_environment()
    config = node_config(home)
    drafted = draft_batch(read_batch(file, home), drafter(config))
    for remark in drafted.remarks(config):
        tell(f"Note: {remark}")
    if dry_run:
        for n, draft in enumerate(drafted.drafts, 1):
            show(f"{draft.settings.name or n}\t{draft.settings.workflow}\t{one_line(draft.goal, 80)}")
        tell(f"Nothing was submitted. {drafted.worst_case}")
        return 0
    with connected() as engine:
        local = any(not draft.start.target.is_url for draft in drafted.drafts)
        follow.see_to_workers(engine, home.node if local else None)
        runs = submit_batch(engine, drafted, again=again)
        show("\n".join(run.id for run in runs))
        tell(f"Batch {runs[0].batch}: {len(runs):,} run{'s' if len(runs) > 1 else ''}. {drafted.worst_case}")
        return batches.to_the_end(engine, f"{runs[0].batch}", tell) if wait else 0
