"""Defines the parts of a run: where it is, its commits, what it spends, and its result."""

from enum import StrEnum, auto
from pathlib import Path

from superloop.model.agent import Usage
from superloop.model.checks import CheckReport, CheckResult, Guarded
from superloop.model.delivery import MergeRecord
from superloop.model.family import Conflict
from superloop.model.status import Evidence
from superloop.model.stored import Stored, StoredValue


class FollowUp(StrEnum):
    """What a person did too late for the workflow's own steps, so that more steps follow them."""

    NOTES = auto()
    EDITS = auto()


class Backup(StoredValue, frozen=True):
    """The newest copy of a run's work that has been pushed to the target repository."""

    after: str
    """The run's commit when the backup was made."""
    commit: str
    """The same commit, or a child of it with a working agent's files."""
    ref: str | None = None


class Placement(Stored):
    """The node that has a run, and the run's paths there."""

    node: str
    node_lost: bool = False
    """True once the node has gone silent, so that another may take the run."""
    backup: Backup | None = None
    """Only a run that may move between nodes has a backup."""
    path: str
    """The submitter's PATH or, once the run has moved, its node's."""
    variables_file: Path | None = None
    """The file with the submitter's values for `pass-env`. They may be secret, so Redis never holds them."""
    home: Path | None = None
    """The node's state folder, which a sandbox hides."""
    run_dir: Path
    workspace: Path
    import_paths: list[str] = []
    """The folders of the repository that the submitter's Python imports from."""


class Work(Stored):
    """A run's commits. They are empty only until an in-place run has taken its first snapshot."""

    origin: str = ""
    """The target's commit at submission."""
    base: str = ""
    """`origin`, with the needed runs' work and as much of the base branch as the work has merged."""
    commit: str = ""
    checked: str | None = None
    """The commit that the gate saw, once `commit` has the same files under the final message."""
    first_base: str | None = None
    """The base of the in-place run that this one retries. Guarded files are compared with it."""
    changed: bool = False
    round_start: str | None = None
    """The earlier run's work that this run began with. In an update, the base is merged into that."""
    clashes: list[str] = []
    """The merged runs whose checks a forerunner broke."""
    adds_nothing: bool = False
    """True if the run has ended with the same files as at `round_start`."""
    branch: str | None = None
    """The name of the run's branch, which is set once `commit` is published."""
    ref: str | None = None
    """A child has no branch. Its work is published under this ref of the target."""
    adopted: str | None = None
    """The commit of the child whose work the run has last adopted."""
    conflict: Conflict | None = None
    left_out: list[str] = []
    """What the agents wrote that is not on the branch, such as ignored files and secrets."""
    warnings: list[str] = []
    """What the user should know before trusting the work."""
    blocked_tree: str | None = None
    """What an in-place run's folder held when the run blocked."""
    gate_trees: tuple[str, str] | None = None
    """What an in-place run's folder held before and after its last gate."""
    changed_after_gate: list[str] = []
    """The files of that folder that have changed between a gate and the run's end."""
    waits: int = 0
    """The number of the run's jobs that have left it needing a person."""
    base_before_merge: str | None = None
    """What `base` was before an agent merged the base branch into the work."""
    may_lose: list[str] = []
    """The globs of the files in which a person has let the work lose changes that a merge brought."""
    refused: dict[str, str] = {}
    """The guarded files whose change a person has refused, each with the commit that had the change."""
    refusing: Guarded | None = None
    """The refused change, until a job has taken it out of the work."""
    tree_left: str | None = None
    """What the workspace held when the run began to wait."""
    by_hand: str | None = None
    """The latest commit that took in a person's edits."""
    files_by_hand: list[str] = []
    """The files of that commit which no agent had changed."""
    first_origin: str | None = None
    """The `origin` of the first run of those whose unmerged work this one carries on."""

    @property
    def started_from(self) -> str:
        """The target's commit at which the work began. An update does not move it."""
        return self.first_origin or self.origin


class Spending(Stored):
    """What a run may spend, and what it has spent."""

    max_calls: int
    deadline_at: float | None = None
    usage: Usage = Usage()
    seconds: float | None = None
    """How long the attempts that have ended took. Time spent queued or blocked is no part of it."""
    busy_since: float | None = None
    """When the attempt that has not ended began."""
    unpriced: list[str] = []
    """The agents that were called, and whose cost is not in `usage`."""
    credentials: dict[str, str] = {}
    """The credential that each agent's latest call was billed to."""


class Result(Stored):
    """What a run's checks found, and how the run ended."""

    gate: CheckReport | None = None
    """The latest checks of the work."""
    verdict: CheckReport | None = None
    """The report of the latest `superloop result`."""
    hidden: list[CheckResult] = []
    """The latest results of the hidden checks. They go into no prompt, log, JSON or file."""
    last_words: str = ""
    """The end of the latest answer of an agent that writes."""
    spoke_in_json: bool = False
    """True if that answer was JSON for the workflow, and so no account for a person."""
    accepting: str | None = None
    """The commit or tree that a person has accepted, until the run has completed with it."""
    accepted_tip: str | None = None
    """The commit that the branch of an ended run was at when a person accepted it."""
    candidates_evidence: Evidence | None = None
    """The evidence of the candidate whose work a cancelled run has kept. A merge makes it the run's own."""
    excused: list[str] = []
    """The runs whose checks a person has allowed this work to break."""
    merge: MergeRecord | None = None
    evidence: Evidence | None = None
    answer: str | None = None
    reason: str | None = None
    detail: str | None = None

    @property
    def was_merged(self) -> bool:
        """True if `superloop merge` has brought the work in."""
        return bool(self.merge and self.merge.commit)

    @property
    def last_account(self) -> str:
        return "" if self.spoke_in_json else self.last_words

    @property
    def accepted(self) -> list[Guarded]:
        """The changes to tests that a completed run rests on, which a person or a reviewer accepted."""
        if not (self.gate and self.evidence):
            return []
        return [change for change in (self.gate.guarded, self.gate.allowed) if change and change.test_names]

    @property
    def changed_tests(self) -> list[str]:
        return [name for change in self.accepted for name in change.test_names]
