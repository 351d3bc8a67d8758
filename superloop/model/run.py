"""Defines a run: one goal, carried out by one workflow in one workspace."""

import hashlib
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, JsonValue

from superloop.model.agent import Agent, Usage
from superloop.model.durations import deadline_time
from superloop.model.errors import Unreadable, WrongState
from superloop.model.family import Parentage
from superloop.model.journal import Step
from superloop.model.lanes import MOVABLE, PINNED, Lane, node_queues, rank_of_new
from superloop.model.question import Question
from superloop.model.record import AgentRecord
from superloop.model.rounds import Round, RoundKind
from superloop.model.run_parts import FollowUp, Placement, Result, Spending, Work
from superloop.model.settings import TOP_PRIORITY, StoredSettings
from superloop.model.status import MOVES, Reason, Status
from superloop.model.stored import Stored, StoredValue
from superloop.model.target import Target
from superloop.model.tracking import IssueLink, PullRequest
from superloop.model.wait import Wait

SANDBOX_QUEUES = "sandbox."


class Job(StoredValue, frozen=True):
    """The step that a run's next Celery job is for."""

    step: str
    role: str
    time_limit: float


class Run(Stored):
    id: str
    goal: str
    settings: StoredSettings
    target: Target
    agents: dict[str, Agent]
    """The agent of each role."""
    fallback: Agent | None = None
    batch: str | None = None
    needs: list[str] = []
    retry_of: str | None = None
    """The forerunner: the run that this one retries, revises or updates."""
    successor: str | None = Field(default=None, exclude=True)
    """The run that has taken this one's place. Redis keeps it beside the record."""
    round: Round | None = None
    issue: IssueLink | None = None
    pull_key: str | None = None
    """The key of the record that looks after the lineage's pull request, if it is to have one."""
    pull_request: PullRequest | None = Field(default=None, exclude=True)
    """The state of that pull request. Redis keeps it beside the record."""
    parentage: Parentage | None = None
    children: list[str] = []
    children_usage: Usage = Field(default=Usage(), exclude=True)
    """What all its descendants have used. Redis keeps this beside the record."""
    handover: JsonValue = None
    """What the workflow of the run that this one retries has left for it."""
    workflow_version: int = 1
    """The version that its workflow had when the run took its first step."""

    status: Status = Status.PENDING
    wait: Wait | None = None
    job: Job
    strikes: int = 0
    """The failures in a row (strikes) of the step that failed last. It is kept for display."""
    remote_failures: int = 0
    """How often git has blocked the run, which decides whether the watchdog tries again."""
    created_at: float
    started_at: float | None = None
    ended_at: float | None = None

    placement: Placement
    work: Work
    spending: Spending
    result: Result = Result()

    record: AgentRecord = AgentRecord()
    manual_dir: Path | None = None
    """The folder in which an agent kept the record by hand, if the run began that way."""
    notes_heard: int = 0
    """The number of the user's notes that an agent which could act on them has heard."""
    follow_ups: list[FollowUp] = []

    def move(self, status: Status, wait: Wait | None = None) -> None:
        if status is not self.status and status not in MOVES[self.status]:
            raise ValueError(f"run {self.id} cannot go from {self.status} to {status}")
        self.status, self.wait = status, wait

    def set_deadline(self, given: float, started: float | None, zone: tzinfo | None = None) -> None:
        """Works out the deadline, once. A clock time is that of `zone`, or of this machine."""
        if self.settings.deadline and self.spending.deadline_at is None:
            self.spending.deadline_at = deadline_time(self.settings.deadline, given, started, zone)

    def overspent(self, now: float) -> Wait | None:
        """Says why no agent may work on, if the run's money or time has run out."""
        cost, cap, deadline = self.usage.cost_usd, self.settings.max_cost, self.spending.deadline_at
        if cost and cap and cost >= cap - 1e-9:
            detail = f"It has spent ${cost:.2f} of its ${cap:.2f} (--max-cost)."
            return Wait(reason=Reason.BUDGET_SPENT, detail=detail, option="max_cost")
        if deadline and now >= deadline:
            detail = f"Its deadline, {self.settings.deadline}, has passed (--deadline)."
            return Wait(reason=Reason.BUDGET_SPENT, detail=detail, option="deadline")
        return None

    def refuse_if_child(self) -> None:
        """Raises for a child, unless `merge` has given it a branch of its own."""
        if self.parent and not self.work.branch:
            raise WrongState(f"Run {self.id} is a part of run {self.ancestors[0]}. Name that one.")

    def with_settings(self, **changes: object) -> Self:
        return self.model_copy(update={"settings": self.settings.model_copy(update=changes)})

    def transcript_of(self, step: Step, attempt: int | None = None) -> Path:
        """Returns the folder of an attempt at a step, by default the latest."""
        short = step.name.replace("/", "-").encode()[:150].decode(errors="ignore")
        name = f"{step.position:03}-{short}-{attempt or len(step.attempts)}"
        return self.placement.run_dir / "transcripts" / name

    def status_of(self, step: Step) -> Status:
        if step.done:
            return Status.COMPLETED
        return self.status if step.name == self.job.step else Status.PENDING

    @property
    def title(self) -> str:
        return f"{self.settings.name} ({self.id})" if self.settings.name else self.id

    @property
    def ancestors(self) -> list[str]:
        return self.parentage.ancestors if self.parentage else []

    @property
    def parent(self) -> str | None:
        return self.parentage.ancestors[-1] if self.parentage else None

    @property
    def paying_batch(self) -> str | None:
        """The batch whose budget the run spends. A child is no member of it."""
        return self.parentage.batch if self.parentage else self.batch

    @property
    def usage(self) -> Usage:
        """What the run and its descendants have used."""
        return self.spending.usage + self.children_usage

    @property
    def is_for_forge(self) -> bool:
        """True if the run's work is to go into a pull request, or its goal comes from an issue."""
        return bool(self.pull_key or self.issue or (self.parentage and self.parentage.is_for_forge))

    @property
    def is_done(self) -> bool:
        """True if the run has completed, or has ended otherwise and a person has accepted its work."""
        return self.status is Status.COMPLETED or self.result.evidence is not None

    @property
    def has_passed(self) -> bool:
        """True if the run is done, or was cancelled with the work of a candidate that had passed."""
        return self.is_done or self.result.candidates_evidence is not None

    @property
    def accepted_commit(self) -> str:
        """The commit that the run's evidence is about."""
        return self.result.accepted_tip or self.work.commit

    @property
    def update(self) -> Round | None:
        return self.round if self.round and self.round.kind is RoundKind.UPDATE else None

    @property
    def has_branch_with_work(self) -> bool:
        return bool(self.work.branch and self.work.changed)

    @property
    def into(self) -> str | None:
        """The branch that the work is meant for: its base branch or, with none, that of `merge --into`."""
        return self.target.branch or (self.result.merge.into if self.result.merge else None)

    @property
    def clashes(self) -> list[str]:
        """The merged runs whose checks this work has been seen to break."""
        parts = [part for part in (self.work, self.result.merge) if part]
        every = dict.fromkeys(run_id for part in parts for run_id in part.clashes)
        return [run_id for run_id in every if run_id not in self.result.excused]

    @property
    def proposed_checks(self) -> list[str]:
        """The checks of the latest gate that are not the user's."""
        own, gate = {*self.settings.check, *self.settings.setup}, self.result.gate
        return [result.command for result in gate.results if result.command not in own] if gate else []

    @property
    def checks(self) -> list[str]:
        """All the visible checks that the work is held to."""
        return [*dict.fromkeys([*self.settings.check, *self.proposed_checks])]

    @property
    def suites(self) -> list[str]:
        """Those of the proposed checks that are the project's own tests, of which some may fail."""
        gate = self.result.gate
        return [result.command for result in gate.results if result.tolerant] if gate else []

    @property
    def reason(self) -> str | None:
        """The code for why the run waits, or why it ended."""
        return (self.wait or self.result).reason

    @property
    def detail(self) -> str | None:
        return (self.wait or self.result).detail

    @property
    def resume_at(self) -> float | None:
        return self.wait.until if self.wait else None

    @property
    def question(self) -> Question | None:
        return self.wait.question if self.wait else None

    @property
    def last_words(self) -> str | None:
        """What the agent said last, if the run is blocked on something that needs a person."""
        return (self.result.last_words or None) if self.needs_attention else None

    @property
    def all_agents(self) -> list[Agent]:
        """Every agent that the run may call, each listed once."""
        return [*{agent.label: agent for agent in [*self.agents.values(), self.fallback] if agent}.values()]

    @property
    def can_move(self) -> bool:
        """True if the target holds all committed work, so that another node could take the run over."""
        return self.placement.backup is not None and self.placement.backup.after == self.work.commit

    @property
    def is_unpublished(self) -> bool:
        """True if the run has work that is neither on a branch nor in the user's folder."""
        return self.work.changed and not (self.work.branch or self.work.ref or self.settings.in_place)

    @property
    def any_node_may_claim(self) -> bool:
        """True if the run belongs to whichever node takes it first."""
        return self.placement.node_lost or (self.placement.backup is not None and self.started_at is None)

    @property
    def lane(self) -> Lane:
        started, new = node_queues(self.placement.node)
        if self.any_node_may_claim:
            started = new = shared_queue(self.all_agents, sandbox=self.settings.sandbox)
        if self.started_at is None:
            # A child is part of a run that has started.
            return Lane(new, rank_of_new(TOP_PRIORITY if self.parent else self.settings.priority))
        return Lane(started, MOVABLE if self.can_move else PINNED)

    @property
    def has_job(self) -> bool:
        return self.wait is None and not self.status.final

    @property
    def at_rest(self) -> bool:
        """True if nothing more will happen unless a person acts."""
        return self.status.final or (self.status is Status.BLOCKED and self.resume_at is None)

    @property
    def needs_attention(self) -> bool:
        """True if the run waits for something that does not pass by itself."""
        return self.wait is not None and not self.wait.rules.routine

    @property
    def wants_person(self) -> bool:
        """True if the run needs attention, has failed, or has work that `merge` has not brought in."""
        if self.parent and (self.status.final or self.reason in (Reason.BUDGET_SPENT, Reason.PAUSED)):
            return False  # that is its parent's business
        if not self.status.final:
            return self.needs_attention
        if self.is_done:
            return self.has_branch_with_work and not self.result.was_merged
        return self.status is Status.FAILED

    @property
    def pull(self) -> PullRequest | None:
        """The pull request that the run has, or is to have."""
        return (self.pull_request or PullRequest()) if self.pull_key else None

    @property
    def awaits_pull(self) -> bool:
        """True if the lineage's pull request is open, or is about to be."""
        state = self.pull and self.pull.state
        return state == "open" or (self.is_done and state == "pending")

    @property
    def tracked_by(self) -> list[str]:
        """The keys of the records that are to be looked at when the run comes to rest."""
        if not self.pull_key:
            return []
        return [self.pull_key, self.issue.key] if self.issue else [self.pull_key]

    @property
    def version(self) -> str:
        """A digest of what a person decides on. A decision that names an older one is refused."""
        question = self.question and self.question.text
        facts = self.status, self.reason, self.job.step, self.work.commit, self.spending.usage.calls, question
        text = ascii([*map(str, facts), self.successor, self.is_done])
        return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class UnreadableRun:
    """A stored run that is too new for this release, or damaged, with the little that is known of it."""

    id: str
    reason: Reason
    detail: str
    cancelled: bool = False
    goal: str = ""
    created_at: float = 0

    @property
    def error(self) -> Unreadable:
        return Unreadable(f"Run {self.id} {self.detail}")


def shared_queue(agents: list[Agent], *, sandbox: bool = False) -> str:
    """Returns the queue of every node that has all these agents and, if that is asked for, can sandbox."""
    return (SANDBOX_QUEUES if sandbox else "any.") + "+".join(sorted({agent.key for agent in agents}))


class Message(BaseModel, frozen=True):
    """A message wakes a worker, which can claim the run only while `ticket` is still the run's token."""

    run: Run
    ticket: int
    sent_at: float
