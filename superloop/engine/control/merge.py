"""Merges runs' branches in turn, each only if the result passes its checks and those merged before."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import chain
from typing import NoReturn

from superloop.checks.sites import RepositorySite
from superloop.engine.control import branches, deliveries
from superloop.engine.control.change import change_ended
from superloop.engine.control.merge_checks import MergeChecks
from superloop.engine.control.merge_commit import Committer
from superloop.engine.control.merged_runs import MergedRuns
from superloop.engine.control.needs import needed_by
from superloop.engine.control.recheck import Rechecker, Say, shell_of
from superloop.engine.control.run_lock import locked
from superloop.engine.engine import Engine
from superloop.model.delivery import MergeRecord
from superloop.model.errors import BadInput, MergeRefused, NeedsUpdate, NotFound, WrongState
from superloop.model.messages import squash_message
from superloop.model.run import Run
from superloop.model.text import listing
from superloop.store.lease import Lease
from superloop.store.runs import only_readable
from superloop.workspace import candidate, delivery, history, landing, merging, published
from superloop.workspace.candidate import Candidate
from superloop.workspace.git import Git
from superloop.workspace.leaks import Leaks
from superloop.workspace.repository import is_ancestor
from superloop.workspace.workspace import file_changes, git_for


@dataclass(frozen=True)
class Merged:
    branch: str | None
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
    by_name: bool = True
    """False for a batch. Work that a person has reverted, or whose branch they deleted, is then left out."""


@dataclass(frozen=True)
class Mirror:
    git: Git
    site: RepositorySite
    merged_runs: MergedRuns


class MergeQueue(ExitStack):
    """Merges runs one after another. Use it in a `with` block.

    `merge` raises if it sets a run aside, and the target's base branch is then unchanged.
    """

    def __init__(self, engine: Engine, options: MergeOptions, say: Say) -> None:
        super().__init__()
        self._engine, self._options, self._say = engine, options, say
        self._mirrors: dict[tuple[str, bool], Mirror] = {}
        self._merged: dict[tuple[str, str], list[Run]] = defaultdict(list)

    def merge(self, run: Run) -> Merged:
        into = self._branch_for(run)
        if run.result.changed_tests:
            self._say(f"Changed tests: {listing(run.result.changed_tests)}.")
        waits = f"Waiting for another merge in {run.target.location}."
        with (
            landing.one_at_a_time(run.target, self._engine.home.folder("locks"), lambda: self._say(waits)),
            locked(self._engine, run, self._say) as run,
        ):
            landing.refuse_if_dirty(run.target, into)
            run.result.evidence = run.result.evidence or run.result.candidates_evidence
            merged = self._merge(run, self._mirror(run), into)
        self._merged[run.target.location, into].append(run)
        return merged

    def _branch_for(self, run: Run) -> str:
        if run.parent and (not run.is_done or self._engine.runs.is_unfinished(run.ancestors[0])):
            run.refuse_if_child()
        if run.settings.in_place:
            raise BadInput(f"Run {run.id} worked in place, so there is nothing to merge.")
        if not (run.is_done or (run.has_passed and self._options.by_name)):
            raise WrongState(f"Run {run.id} is {run.status}. Only a COMPLETED or accepted run is merged.")
        if run.is_done and run.pull and run.pull.state in ("pending", "open"):
            raise WrongState(
                f"Run {run.id} has a pull request ({run.pull.url or 'pending'}). Merge or close that."
            )
        if (into := self._options.into or run.target.branch) is None:
            raise BadInput(f"Run {run.id} did not start from a branch. Name one with --into.")
        return into

    def _mirror(self, run: Run) -> Mirror:
        kind = run.target.location, run.settings.sandbox
        if kind not in self._mirrors:
            git = self.enter_context(published.mirror(run.target, git_for(run)))
            merged = MergedRuns(self._engine, git, run.target.location)
            self._mirrors[kind] = Mirror(git, RepositorySite(git), merged)
        return self._mirrors[kind]

    def _merge(self, run: Run, mirror: Mirror, into: str) -> Merged:
        git, engine = mirror.git, self._engine
        tips = delivery.branches_of(git, run.target.location)
        if into not in tips:
            raise BadInput(f"The target has no branch {into}.")
        old, tip = tips[into], tips.get(run.work.branch or "")
        for branch in filter(tips.__contains__, [into, run.work.branch or ""]):
            history.fetch_commit(git, run.target, tips[branch], f"refs/heads/{branch}")
            git("update-ref", f"refs/heads/{branch}", tips[branch])
        if tip is None:
            if candidate.was_merged(git, run, old) and not candidate.is_undone(git, run, old):
                return Merged(run.work.branch, into, old, changed=False)
            if not self._options.by_name:
                raise BadInput(f"The target has no branch {run.work.branch}.")
            if run.parent and _is_delivered_by(git, engine.runs.get_if_readable(run.ancestors[0]), run):
                run.refuse_if_child()
            tip = branches.restore(engine, run, git, self._say)

        needs, lineage = needed_by(engine, run), engine.runs.with_forerunners(run)
        found = candidate.examine(git, lineage, [*chain(*needs)], tip, into, old)
        if found.tree is None:
            return Merged(
                run.work.branch, into, old, changed=False, notes=_notes_on_merged_work(git, run, old, tip)
            )
        was_taken_out = found.reverted or (into == run.into and deliveries.was_merged_at(engine, run, tip))
        if was_taken_out and not self._options.by_name:
            raise MergeRefused(f"It was merged and then taken out of {into}, so it is merged only by name.")
        if found.obstacle:
            raise NeedsUpdate(found.obstacle)
        if held := Leaks(git, run).in_commits(git, [tip, "--not", old, run.work.commit]):
            raise MergeRefused(
                f"A commit that was added to {run.work.branch} holds a secret ({listing(held)})."
            )
        attempt = MergeRecord(into=into, tip=tip)
        brought = self._unmerged_needs(run, git, needs, attempt, old)
        earlier = self._earlier_runs(mirror, lineage, into, old)
        return self._land(mirror, lineage, found, attempt, old, brought, earlier)

    def _land(
        self,
        mirror: Mirror,
        lineage: list[Run],
        found: Candidate,
        attempt: MergeRecord,
        old: str,
        brought: list[Run],
        earlier: list[Run],
    ) -> Merged:
        """Makes the commit, has it judged, and moves the user's branch to it."""
        assert found.tree
        git, run, into, tip = mirror.git, lineage[-1], attempt.into, attempt.tip
        squashes = self._options.squash or is_ancestor(git, tip, old)  # git has no second merge of a commit
        with shell_of(run, self._say) as shell, closing(mirror.site):
            committer = Committer(shell, git, into, old)
            if squashes:
                message = squash_message(lineage, file_changes(git, old, found.tree))
                new = committer.squashed(found.tree, self._options.message or message)
            else:
                new = committer.merged(found.tree, tip)
            checks = MergeChecks(Rechecker(self._engine, shell, mirror.site), run, into, tip, old, new)
            if refusal := checks.refusal(brought, earlier):
                self._set_aside(run, attempt.model_copy(update=vars(refusal)))
            landing.fast_forward(git, run.target, into, old, new)
            self._record(
                run, attempt.model_copy(update={"commit": new}), f"Merged into {into}, at {new[:8]}."
            )
            notes = [*run.work.warnings, *committer.run_hooks_afterwards(squashed=squashes)]

        if brought:
            notes.append(f"That also brought in {listing([need.title for need in brought])}, which it needs.")
        if found.foreign:
            notes.append(f"That also brought in commits that it started from: {listing(found.foreign, 3)}.")
        if tip != run.work.commit:
            added = listing(candidate.commits_of(git, tip, run.work.commit, old), 3) or "a merge"
            notes.append(f"The branch had moved since the run ended. That also brought in {added}.")
        if committer.bypassed and not squashes:
            notes.append(f"Its commits {committer.bypassed}. --squash makes one that obeys your settings.")
        if run.target.is_url:
            notes.append(f"{into} has been pushed to {run.target.location}.")
        return Merged(run.work.branch, into, new, changed=True, notes=notes)

    def _unmerged_needs(
        self, run: Run, git: Git, needs: list[list[Run]], attempt: MergeRecord, old: str
    ) -> list[Run]:
        """Lists the needed runs whose work would come along. None may have been replaced, or taken out."""
        brought = []
        for versions in needs:
            held = [
                v for v in versions if v.has_branch_with_work and is_ancestor(git, v.work.commit, attempt.tip)
            ]
            if not held:
                continue
            need = held[-1]
            if candidate.was_merged(git, need, old):
                is_missing = candidate.is_undone(git, need, old) and not need.successor
                if not is_missing or candidate.is_undone(git, need, attempt.tip):
                    continue
            elif need.successor:
                failure = f"It holds run {need.id}, whose place {versions[-1].title} has taken."
                self._set_aside(run, attempt.model_copy(update={"failure": failure}))
            elif not deliveries.was_merged_at(self._engine, need, need.work.commit):
                brought.append(need)
                continue
            raise MergeRefused(
                f"It needs {need.title}, which was taken out of {attempt.into}. "
                f"`superloop merge {need.id}` brings that back."
            )
        return brought

    def _earlier_runs(self, mirror: Mirror, lineage: list[Run], into: str, old: str) -> list[Run]:
        """Lists the other runs whose checks the merge is held to, less those that a person has waived."""
        run = lineage[-1]
        found = [
            *mirror.merged_runs.since(run.work.started_from, into, old),
            *self._merged[run.target.location, into],
            *only_readable(self._engine.runs.many([*run.clashes, *run.ancestors[:1]])),
        ]
        waived = {*run.result.excused, *(each.id for each in lineage)}
        return [*{each.id: each for each in found if each.id not in waived}.values()]

    def _set_aside(self, run: Run, record: MergeRecord) -> NoReturn:
        self._record(run, record, f"Not merged. {record.failure}")
        raise NeedsUpdate(record.failure)

    def _record(self, run: Run, record: MergeRecord, event: str) -> None:
        is_its_branch = record.into == (run.target.branch or record.into)

        def store(lease: Lease) -> None:
            lease.log(event)
            lease.run.result.evidence = lease.run.result.evidence or run.result.evidence
            if is_its_branch:
                lease.run.result.merge = record

        with suppress(NotFound):  # another node has just cleaned the run away
            change_ended(self._engine, run.id, store)
            if is_its_branch and record.commit:
                deliveries.note_merge(self._engine, run, record)


def _is_delivered_by(git: Git, first: Run | None, child: Run) -> bool:
    """Returns True if the run that a person started is done, and has the work of this descendant."""
    return bool(first and first.is_done and is_ancestor(git, child.work.commit, first.work.commit))


def _notes_on_merged_work(git: Git, run: Run, old: str, tip: str) -> list[str]:
    again = merging.combine(git, old, tip, run.work.base)
    if again.changes_nothing or again.conflicts:
        return []
    return ["Some of it has been undone since. `git revert` the commit that did that, to have it back."]
