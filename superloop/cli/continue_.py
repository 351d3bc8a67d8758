"""`superloop continue` resumes a run or a batch, with any new options."""

import typer

from superloop.api import runs, steering
from superloop.api.session import Session
from superloop.cli.shared import batch_progress, following
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform, show


def command(
    context: typer.Context,
    run: o.MaybeRun = None,
    batch: o.Batch = None,
    note: o.Note = None,
    check: o.Check = None,
    must_pass: o.MustPass = None,
    test_report: o.TestReport = None,
    hidden_check: o.HiddenCheck = None,
    may_edit: o.MayEdit = None,
    setup: o.Setup = None,
    copy: o.Copy = None,
    sandbox_read: o.SandboxRead = None,
    sandbox_hosts: o.SandboxHosts = None,
    check_timeout: o.CheckTimeout = None,
    max_cost: o.MaxCost = None,
    max_calls: o.MaxCalls = None,
    deadline: o.Deadline = None,
    call_timeout: o.CallTimeout = None,
    detach: o.Detach = False,
    verbose: o.Verbose = None,
) -> int:
    options = {key: context.params[key] for key in steering.RESUME_KEYS}
    with Session(inform=inform) as session:
        if batch:
            o.one_of(run, batch)
            inform(f"Resumed {steering.resume_batch(session, batch, note, options)} of its runs.")
            return 0 if detach else batch_progress.follow(session, batch, show)
        run_id = runs.default_run(session, unfinished=True) if run is None else runs.get(session, run).info.id
        seen = runs.log(session, run_id)
        row = steering.resume(session, run_id, note, options)
        return following.launched(
            session, row, detach=detach, verbose=bool(verbose), after=seen[-1].cursor if seen else "0"
        )
