"""`superloop retry` starts a new run from an ended one, or from each of a batch's that did not complete."""

from superloop.api import submitting
from superloop.api.session import Session
from superloop.cli.shared import batch_progress, following
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform, show


def command(
    run: o.MaybeRun = None,
    batch: o.Batch = None,
    note: o.Note = None,
    detach: o.Detach = False,
    verbose: o.Verbose = None,
) -> int:
    o.one_of(run, batch)
    with Session(inform=inform) as session:
        if batch:
            show("\n".join(submitting.retry_batch(session, batch, note)))
            return 0 if detach else batch_progress.follow(session, batch, inform)
        assert run
        return following.launched(
            session, submitting.retry(session, run, note), detach=detach, verbose=bool(verbose)
        )
