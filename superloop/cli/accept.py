"""`superloop accept` takes a run's work as it is, on a person's word."""

from superloop.api import runs, steering
from superloop.api.session import Session
from superloop.cli.shared import exit_codes, text
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform, show


def command(run: o.RunName) -> int:
    with Session(inform=inform) as session:
        row = steering.accept(session, run)
        if steering.is_stopping(session, row.info.id):
            show(f"Asked node {row.info.node} to complete run {row.info.id}.")
            return 0
        show(text.conclusion(runs.page(session, row.info.id)))
    return 0 if row.info.evidence else exit_codes.of(row)
