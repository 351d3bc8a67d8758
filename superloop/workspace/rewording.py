"""Gives a finished run's last commit its final message. The files stay exactly those that were checked."""

import re
from collections.abc import Sequence

from superloop.model.messages import STEP, account_of, evidence_lines, message_of, subject_of
from superloop.model.run import Run
from superloop.model.secrets import Secret, hidden
from superloop.model.status import Evidence
from superloop.model.tracker_text import closing_nothing
from superloop.workspace.git import Git
from superloop.workspace.workspace import file_changes

READS_HISTORY = re.compile(r"\bgit\b.*\b(log|show|describe|rev-parse|rev-list)\b|commitlint|gitlint|\bcz\b")
"""Such a check may pass or fail by a commit's id or message, so the very commit that it saw is delivered."""
FIELDS = {
    **{f"GIT_AUTHOR_{name}": f"%a{code}" for name, code in [("NAME", "n"), ("EMAIL", "e"), ("DATE", "I")]},
    **{f"GIT_COMMITTER_{name}": f"%c{code}" for name, code in [("NAME", "n"), ("EMAIL", "e"), ("DATE", "I")]},
}


def with_evidence(git: Git, run: Run, evidence: Evidence, secrets: Sequence[Secret]) -> str:
    """Returns the commit to deliver. The attempts at the last step become one, which holds the evidence."""
    work = run.work
    commands = [*run.settings.setup, *run.settings.check, *run.settings.hidden_check, *run.proposed_checks]
    if not work.changed or work.commit == work.adopted or any(map(READS_HISTORY.search, commands)):
        return work.commit
    parents, message, identity = _read(git, work.commit)
    step, (subject, _, body) = _own_step(run, message), message.partition("\n")
    if not parents or (not step and work.commit == work.round_start):
        return work.commit
    last_files = file_changes(git, parents[0], work.commit)
    while step and len(parents) == 1:
        earlier_parents, earlier, _ = _read(git, parents[0])
        if _own_step(run, earlier) != step:
            break
        parents = earlier_parents
    answer = run.result.answer or ""
    if step and subject == subject_of([], last_files):  # nothing better was known then
        asked = run.round.feedback if run.round else run.goal
        subject = subject_of(
            [asked] if run.result.spoke_in_json else [answer, asked],
            file_changes(git, parents[0], work.commit),
        )
    if step:
        message = message_of(subject, body.rstrip().removesuffix(step).strip() or answer)
    elif answer:  # the agent's own message stays whole
        message = f"{message.rstrip()}\n\n{account_of(answer, subject)}"
    message = "\n\n".join(
        [message.rstrip(), evidence_lines(run, evidence), step or f"superloop run {run.id}"]
    )
    message = hidden(message, secrets)
    if run.is_for_forge:
        message = closing_nothing(message)
    options = [word for parent in parents for word in ("-p", parent)]
    tree = f"{work.commit}^{{tree}}"
    return git.with_env(**identity)("commit-tree", "--no-gpg-sign", *options, tree, stdin=f"{message}\n")


def _own_step(run: Run, message: str) -> str | None:
    """Returns the line that names the step, if this run made the commit."""
    found = STEP.fullmatch(message.rstrip().rpartition("\n")[2])
    return found[0] if found and found[1] == run.id else None


def _read(git: Git, commit: str) -> tuple[list[str], str, dict[str, str]]:
    """Returns a commit's parents, its message, and the variables that repeat its names and dates."""
    form = "%x00".join(["%P", "%B", *FIELDS.values()])
    shown = git("log", "-1", "--no-show-signature", "--encoding=UTF-8", f"--format={form}", commit, "--")
    parents, message, *identity = shown.split("\0")
    return parents.split(), message, dict(zip(FIELDS, identity, strict=True))
