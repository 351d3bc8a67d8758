"""Keeps the work of children that have passed within reach, when their parent ends without completing."""

from dataclasses import replace

from superloop.engine.job.context import JobContext
from superloop.model.run import Run
from superloop.model.status import Evidence
from superloop.store.runs import only_readable
from superloop.workspace import child_refs
from superloop.workspace.clone import Clone
from superloop.workspace.git import GitFailed
from superloop.workspace.repository import is_ancestor


def keep(context: JobContext, *, cancelled: bool) -> None:
    """A cancelled run with no work of its own takes its best candidate's. Other passed children are named."""
    run = context.run
    workspace = context.engine.workspace(run, replace(context.workspace.git, is_last_call=True))
    if not (run.children and isinstance(workspace, Clone)):
        return
    children = only_readable(context.with_redis(lambda: context.engine.runs.many(run.children)))
    passed = [child for child in children if child.is_done and child.work.ref]
    if cancelled and workspace.exists:
        try:
            _take_best_candidate(run, workspace, passed)
        except GitFailed as error:
            context.lease.log(f"The work of its best candidate could not be fetched: {error}")
    for child in passed:
        if not (workspace.exists and is_ancestor(workspace.repo, child.work.commit, run.work.commit)):
            context.warn(f"Its child {child.id} had passed. `superloop merge {child.id}` merges that work.")


def _take_best_candidate(run: Run, workspace: Clone, passed: list[Run]) -> None:
    work, gate = run.work, run.result.gate
    candidates = [child for child in passed if child.parentage and child.parentage.is_candidate]
    if work.changed:  # it has chosen already
        has_failed_since = gate and gate.commit == work.commit and not gate.passed
        candidates = [each for each in candidates if each.work.commit == work.commit and not has_failed_since]
    if not candidates:
        return
    best = min(candidates, key=lambda child: [*Evidence].index(child.result.evidence or Evidence.CLAIMED))
    commit = child_refs.fetch(workspace.repo, best)
    work.base = best.work.base
    workspace.move_to(commit)
    work.adopted, work.left_out = commit, best.work.left_out
    run.result.gate, run.result.answer = best.result.gate, best.result.answer
    run.result.candidates_evidence = best.result.evidence
