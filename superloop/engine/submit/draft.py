"""Defines `Draft`: a run that has been validated, but is not stored yet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import JsonValue

from superloop.agents import ADAPTERS
from superloop.config.load import NodeConfig
from superloop.model.agent import Agent
from superloop.model.family import Parentage
from superloop.model.forge import Repository
from superloop.model.rounds import Round
from superloop.model.settings import Settings
from superloop.model.text import listing
from superloop.model.tracking import IssueLink
from superloop.workspace.target import StartPoint


@dataclass(frozen=True)
class Draft:
    goal: str
    settings: Settings
    start: StartPoint
    agents: dict[str, Agent]
    fallback: Agent | None
    max_calls: int
    path: str
    """The submitter's PATH."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The submitter's values for `pass-env`."""
    inherited: str | None = None
    """The commit of an earlier run's work."""
    notes: Sequence[str] = ()
    notes_heard: int = 0
    """How many of the notes the inherited work follows already."""
    first_origin: str | None = None
    base_before_merge: str | None = None
    refused: Mapping[str, str] = field(default_factory=dict)
    """The guarded files whose change a person has refused in a previous run."""
    retry_of: str | None = None
    replaces: str | None = None
    """The newest run of that one's lineage, which is itself unless it has had a successor that failed."""
    round: Round | None = None
    clashes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    first_base: str | None = None
    batch: str | None = None
    needs: Sequence[str] = ()
    remark: str | None = None
    issue: IssueLink | None = None
    repository: Repository | None = None
    """Where the run's pull request is to be opened, if it is the first of its lineage to want one."""
    pull_key: str | None = None
    parentage: Parentage | None = None
    handover: JsonValue = None

    @property
    def needs_this_node(self) -> bool:
        """True if the run's target or its variables are only on the submitter's node."""
        return not self.start.target.is_url or bool(self.variables)

    def remarks(self, config: NodeConfig) -> list[str]:
        """Lists the warnings and notes that the submitter should see."""
        agents = filter(None, [*self.agents.values(), self.fallback])
        silent = {agent.name: agent.kind for agent in agents if not ADAPTERS[agent.kind].reports_cost}
        found = [self.remark] if self.remark else []
        if self.start.dirty:
            found.append("The target has uncommitted changes. The run starts from its last commit.")
        if silent and (self.settings.max_cost or config.daily_cost):
            found.append(
                f"{listing(sorted(silent))} reports no cost, so a cost cap cannot count it. Use --max-calls."
            )
            if "command" in silent.values():
                found[-1] += " A command agent is counted if it writes its cost to SUPERLOOP_RESULT_FILE."
        return found
