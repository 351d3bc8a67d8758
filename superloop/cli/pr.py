"""`superloop pr` opens a finished run's pull request, and prints its address."""

from superloop.api import forge_work
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform, show


def command(run: o.RunName) -> int:
    with Session(inform=inform) as session:
        row = forge_work.open_pull(session, run)
    pull = row.info.pull_request or {}
    if url := pull.get("url"):
        show(str(url))
    if pull.get("detail") or not url:
        inform(
            f"{pull.get('detail') or row.pull_request} `superloop status {row.info.id}` shows how it goes on."
        )
    return int(not url)
