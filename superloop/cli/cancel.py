"""`superloop cancel` ends a run, or all of a batch's."""

from superloop.api import steering
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared.stopping import stop
from superloop.cli.shared.terminal import inform, show
from superloop.model.status import Stop


def command(run: o.MaybeRun = None, batch: o.Batch = None) -> None:
    o.one_of(run, batch)
    if run:
        stop(run, Stop.CANCEL)
    elif batch:
        with Session(inform=inform) as session:
            show(f"Cancelled {steering.cancel_batch(session, batch)} of the batch's runs.")
