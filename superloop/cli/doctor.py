"""`superloop doctor` checks all that a run needs."""

from superloop.api.doctor import examine
from superloop.api.session import Session
from superloop.cli.shared.terminal import as_typed, inform, show


def command() -> int:
    with Session(inform=inform) as session:
        findings = list(examine(session))
    for finding in findings:
        show(as_typed(f"{finding.state:8} {finding.subject:12} {finding.text}"))
    return int(any(finding.state == "problem" for finding in findings))
