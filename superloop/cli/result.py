"""`superloop result` checks an ended run again."""

from superloop.api import finishing, runs
from superloop.api.session import Session
from superloop.cli.shared import exit_codes
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform, show
from superloop.model.status import Status


def command(run: o.MaybeRun = None) -> int:
    with Session(inform=inform) as session:
        row = runs.get(session, runs.default_run(session) if run is None else run)
        run_id = row.info.id
        if not row.has_ended:
            inform(f"superloop: Run {run_id} has not finished: it is {row.state}.")
            return 3 if row.info.status == Status.BLOCKED else 2
        report = finishing.result(session, run_id).report
    findings = [f"{result.summary}." for result in report.results]
    if report.hidden_passed:
        findings.append("The hidden checks passed.")
    if report.judged_by:
        findings.append(f"{report.judged_by} accepts.")
    if not findings and report.passed:
        show(f"Run {run_id} has no check to run again. It is {row.state}.")
        return exit_codes.of(row)
    show(" ".join(findings) if report.passed else report.complaint)
    show(f"Run {run_id} {'passes' if report.passed else 'fails'} its checks at {report.commit[:8]}.")
    return 0 if report.passed else 1
