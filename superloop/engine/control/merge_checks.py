"""Holds a merge to the checks of its run, and to those of the runs that were merged before it."""

from dataclasses import dataclass, field

from superloop.engine.control.recheck import Accepted, Rechecker, accepted_in, without_restrictions
from superloop.model.checks import CheckReport
from superloop.model.judging import fails_only_as
from superloop.model.run import Run
from superloop.model.settings import SANDBOX_KEYS
from superloop.model.status import Evidence
from superloop.model.text import listing
from superloop.workspace.repository import is_ancestor


@dataclass(frozen=True)
class Refusal:
    failure: str
    clashes: list[str] = field(default_factory=list)
    """The other runs whose checks the merge breaks."""


@dataclass(frozen=True)
class MergeChecks:
    """Judges `new`, which merges the run's branch at `tip` into the branch `into` at `old`."""

    rechecker: Rechecker
    run: Run
    into: str
    tip: str
    old: str
    new: str

    def refusal(self, brought: list[Run], earlier: list[Run]) -> Refusal | None:
        """`brought` are the needed runs whose work comes along, and `earlier` those that `old` has."""
        run, say = self.run, self.rechecker.shell.log
        accepted = accepted_in(run, self.rechecker.site.commits, self.tip)
        for need in brought:
            accepted += accepted_in(need, self.rechecker.site.commits, need.work.commit)

        def failure_of(own: Run, accepted: Accepted = accepted) -> CheckReport | None:
            report = self.rechecker.own(own, self.new, self.old, accepted)
            if report.passed:
                return None
            if own.result.evidence is Evidence.ACCEPTED:
                as_accepted = self.rechecker.own(own, own.accepted_commit, own.work.base, accepted)
                if fails_only_as(report, as_accepted):
                    say(f"{own.title} fails its checks as it did when it was accepted.")
                    return None
            return report

        def new_failure_of(other: Run) -> CheckReport | None:
            report = self.rechecker.of_earlier(other, self.new, self.old, accepted)
            if report.passed:
                return None
            if fails_only_as(report, self.rechecker.of_earlier(other, self.old, self.old, accepted)):
                say(f"The checks of {other.title} fail on {self.into} without this run too.")
                return None
            return report

        if report := failure_of(run, accepted + self._inherited()):
            say(report.complaint)
            return Refusal(f"{run.work.branch} fails its checks when merged into {self.into}.", run.clashes)
        broken = []
        for others, find_failure in (brought, failure_of), (earlier, new_failure_of):
            for other in others:
                if report := find_failure(_confined_like(run, without_restrictions(other))):
                    say(report.complaint)
                    broken.append(other)
        if not broken:
            return None
        titles = listing([other.title for other in broken])
        return Refusal(f"{run.work.branch} breaks the checks of {titles}.", [other.id for other in broken])

    def _inherited(self) -> Accepted:
        """Returns the changes that the run started from, such as those of a run that it needs."""
        commits = self.rechecker.site.commits
        assert commits
        base = self.run.work.base
        if is_ancestor(commits.git, base, self.old):
            return Accepted([], [])
        own = {*commits.changed_files(base, self.tip)}
        return Accepted([file for file in commits.changed_files(self.old, self.new) if file not in own], [])


def _confined_like(run: Run, other: Run) -> Run:
    """Gives `other` the sandbox of `run` if it has none, since its checks will execute that run's code."""
    if other.settings.sandbox or not run.settings.sandbox:
        return other
    return other.with_settings(**run.settings.model_dump(include={"sandbox", *SANDBOX_KEYS}))
