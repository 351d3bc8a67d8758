"""Merges runs' branches in turn, each only if the result passes its checks and those merged before."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from typing import NoReturn

from superloop.engine.control import merge_commit
from superloop.engine.control.change import change_ended
from superloop.engine.control.joint_checks import JointChecks
from superloop.engine.control.needs import needed_by
from superloop.engine.control.verify import Say
from superloop.engine.engine import Engine
from superloop.model.delivery import MergeRecord
from superloop.model.errors import BadInput, NeedsUpdate, WrongState
from superloop.model.messages import squash_message
from superloop.model.run import Run
from superloop.model.settings import SANDBOX_KEYS
from superloop.model.text import listing
from superloop.store.lease import Lease
from superloop.store.runs import only_readable
from superloop.workspace import candidate, delivery, history, landing, merging, published
from superloop.workspace.commit_rules import CommitRules
from superloop.workspace.git import Git
from superloop.workspace.repository import is_ancestor
from superloop.workspace.workspace import file_changes, git_for


@dataclass(frozen=True)
class Merged:
    into: str
    commit: str
    changed: bool
    """False if the branch had all of the work already."""
    notes: Sequence[str] = ()
    """What else the merge did, or did not do."""


@dataclass(frozen=True)
class MergeOptions:
    into: str | None = None
    squash: bool = False
    message: str | None = None


class MergeQueue(ExitStack):
    """Merges runs one after another. Use it in a `with` block.

    `merge` raises if it sets a run aside, and the target is then unchanged.
    """

    def __init__(self, engine: Engine, options: MergeOptions, say: Say) -> None:
        super().__init__()
        self._engine, self._options, self._say = engine, options, say
        self._mirrors: dict[tuple[str, bool], Git] = {}
        self._checks: dict[tuple[str, bool], JointChecks] = {}
        self._merged: dict[tuple[str, str], list[Run]] = defaultdict(list)

    def merge(self, run: Run) -> Merged:
        into = self._branch_for(run)
        if run.result.changed_tests:
            self._say(f"Changed tests: {listing(run.result.changed_tests)}.")
        git = self._mirror(run)
        waits = f"Waiting for another merge in {run.target.location}."
        with landing.one_at_a_time(run.target, self._engine.home.folder("locks"), lambda: self._say(waits)):
            landing.refuse_if_dirty(run.target, into)
            merged = self._merge(run, git, into)
        self._merged[run.target.location, into].append(run)
        return merged

    def _branch_for(self, run: Run) -> str:
        run.refuse_if_child()
        if run.settings.in_place:
            raise BadInput(f"Run {run.id} worked in place, so there is nothing to merge.")
        if not run.is_done:
            raise WrongState(f"Run {run.id} is {run.status}. Only a COMPLETED or accepted run is merged.")
        if run.pull and run.pull.state in ("pending", "open"):
            raise WrongState(
                f"Run {run.id} has a pull request ({run.pull.url or 'pending'}). Merge or close that."
            )
        if (into := self._options.into or run.target.branch) is None:
            raise BadInput(f"Run {run.id} did not start from a branch. Name one with --into.")
        return into

    def _mirror(self, run: Run) -> Git:
        if (kind := _kind_of_mirror(run)) not in self._mirrors:
            git = self._mirrors[kind] = self.enter_context(published.mirror(run.target, git_for(run)))
            self._checks[kind] = JointChecks(self._engine, git, self._say)
        return self._mirrors[kind]

    def _merge(self, run: Run, git: Git, into: str) -> Merged:
        tips = delivery.branches_of(git, run.target.location)
        if into not in tips:
            raise BadInput(f"The target has no branch {into}.")
        old, tip = tips[into], tips.get(run.work.branch or "")
        for branch in filter(tips.__contains__, [into, run.work.branch or ""]):
            history.fetch_commit(git, run.target, tips[branch], f"refs/heads/{branch}")
            git("update-ref", f"refs/heads/{branch}", tips[branch])
        if tip is None:
            if candidate.was_merged(git, run, old):
                return Merged(into, old, changed=False)
            raise BadInput(f"The target has no branch {run.work.branch}.")

        needs = needed_by(self._engine, run)
        lineage = self._engine.runs.with_forerunners(run)
        found = candidate.examine(git, lineage, [*chain(*needs)], tip, into, old)
        if found.tree is None:
            again = merging.combine(git, old, tip, run.work.base)
            undone = (
                "Some of it has been undone since. `git revert` the commit that did that, to have it back."
            )
            return Merged(
                into, old, changed=False, notes=[] if again.changes_nothing or again.conflicts else [undone]
            )
        if found.obstacle:
            raise NeedsUpdate(found.obstacle)
        attempt = MergeRecord(into=into, tip=tip)
        brought = self._unmerged_needs(run, git, needs, attempt, old)
        rules = CommitRules.of(run.target)
        if self._options.squash:
            message = squash_message(lineage, file_changes(git, old, found.tree))
            new = merge_commit.squashed(
                git, run, rules, found.tree, into, old, self._options.message or message, self._say
            )
        else:
            new = merge_commit.plain(git, run, rules, found.tree, old, tip)
        self._check(run, brought, attempt, old, new)
        landing.fast_forward(git, run.target, into, old, new)
        self._record(run, attempt.model_copy(update={"commit": new}), f"Merged into {into}, at {new[:8]}.")

        notes = [*run.work.warnings]
        if brought:
            notes.append(f"That also brought in {listing([need.title for need in brought])}, which it needs.")
        if found.foreign:
            notes.append(f"That also brought in commits that it started from: {listing(found.foreign, 3)}.")
        if tip != run.work.commit:
            added = listing(candidate.commits_of(git, tip, run.work.commit, old), 3) or "a merge"
            notes.append(f"The branch had moved since the run ended. That also brought in {added}.")
        if rules.bypassed and not self._options.squash:
            notes.append(f"Its commits {rules.bypassed}. --squash makes one that obeys your settings.")
        if run.target.is_url:
            notes.append(f"{into} has been pushed to {run.target.location}.")
        return Merged(into, new, changed=True, notes=notes)

    def _unmerged_needs(
        self, run: Run, git: Git, needs: list[list[Run]], attempt: MergeRecord, old: str
    ) -> list[Run]:
        """Lists the needed runs whose work would come along. None may be one that has been replaced."""
        brought = []
        for versions in needs:
            held = [
                v for v in versions if v.has_branch_with_work and is_ancestor(git, v.work.commit, attempt.tip)
            ]
            if not held or candidate.was_merged(git, held[-1], old):
                continue
            if held[-1].successor:
                failure = f"It holds run {held[-1].id}, whose place {versions[-1].title} has taken."
                self._set_aside(run, attempt.model_copy(update={"failure": failure}))
            brought.append(held[-1])
        return brought

    def _check(self, run: Run, brought: list[Run], attempt: MergeRecord, old: str, new: str) -> None:
        engine, say, into = self._engine, self._say, attempt.into
        # Merging a run alone is no way round the checks that set it aside; a person's word is.
        earlier = [*self._merged[run.target.location, into], *only_readable(engine.runs.many(run.clashes))]
        earlier = [each for each in earlier if each.id not in run.result.excused]
        runs = [*{each.id: _confined_like(run, each) for each in [run, *brought, *earlier]}.values()]
        broken, checks = [], self._checks[_kind_of_mirror(run)]
        for other, report in checks.failures(runs, new, before=old):
            if other.id == run.id:
                say(report.complaint)
                failure = f"{run.work.branch} fails its checks when merged into {into}."
                self._set_aside(run, attempt.model_copy(update={"failure": failure, "clashes": run.clashes}))
            is_brought = any(other.id == need.id for need in brought)
            if not is_brought and any(checks.failures([other], old, before=old)):
                say(f"The checks of {other.title} fail on {into} without this run too.")
            else:
                say(report.complaint)
                broken.append(other)
        if broken:
            failure = f"{run.work.branch} breaks the checks of {listing([other.title for other in broken])}."
            clashes = [other.id for other in broken]
            self._set_aside(run, attempt.model_copy(update={"failure": failure, "clashes": clashes}))

    def _set_aside(self, run: Run, record: MergeRecord) -> NoReturn:
        self._record(run, record, f"Not merged. {record.failure}")
        raise NeedsUpdate(record.failure)

    def _record(self, run: Run, record: MergeRecord, event: str) -> None:
        def store(lease: Lease) -> None:
            lease.log(event)
            if record.into == (run.target.branch or record.into):
                lease.run.result.merge = record

        change_ended(self._engine, run.id, store)


def _kind_of_mirror(run: Run) -> tuple[str, bool]:
    return run.target.location, run.settings.sandbox


def _confined_like(run: Run, other: Run) -> Run:
    """Gives `other` the sandbox of `run` if it has none, since its checks will execute that run's code."""
    if other.settings.sandbox or not run.settings.sandbox:
        return other
    settings = other.settings.model_copy(update=run.settings.model_dump(include={"sandbox", *SANDBOX_KEYS}))
    return other.model_copy(update={"settings": settings})
