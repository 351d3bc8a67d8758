"""`superloop retry` starts a new run from an ended one, or from each of a batch's that did not complete."""

import typer

from superloop.api import successors
from superloop.api.session import Session
from superloop.cli.shared import batch_progress, following
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform, show
from superloop.model.settings import CHECK_KEYS


def command(
    context: typer.Context,
    run: o.MaybeRun = None,
    batch: o.Batch = None,
    note: o.Note = None,
    check: o.Check = None,
    must_pass: o.MustPass = None,
    test_report: o.TestReport = None,
    hidden_check: o.HiddenCheck = None,
    detach: o.Detach = False,
    verbose: o.Verbose = None,
) -> int:
    o.one_of(run, batch)
    options = {key: context.params[key] for key in CHECK_KEYS}
    with Session(inform=inform) as session:
        if batch:
            show("\n".join(successors.retry_batch(session, batch, note, options)))
            return 0 if detach else batch_progress.follow(session, batch, inform)
        assert run
        return following.launched(
            session, successors.retry(session, run, note, options), detach=detach, verbose=bool(verbose)
        )
