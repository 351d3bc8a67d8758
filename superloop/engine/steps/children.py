"""Carries out the steps that start and cancel a run's children, and that take their work over."""

from superloop.checks import conflicts, resolutions
from superloop.engine.job import base_branch, follow_ups, hand_edits, own_code
from superloop.engine.job.context import JobContext
from superloop.engine.submit import runs
from superloop.engine.submit.children import new_child
from superloop.model.ending import Cause, Ending
from superloop.model.family import Child, Conflict
from superloop.model.journal import Step
from superloop.model.messages import message_of, step_line
from superloop.model.run import Run
from superloop.model.status import Stop
from superloop.model.text import listing, one_line, printable
from superloop.store.runs import only_readable
from superloop.workflow.requests import Adopt, Cancel, Merge, Start
from superloop.workspace import bases, child_refs, merging
from superloop.workspace.clone import Clone
from superloop.workspace.repository import is_ancestor


def start(context: JobContext, request: Start, step: Step) -> Ending:
    """The child's id is stored before the child is, so a step that is cut short makes no second one."""
    engine, run = context.engine, context.run
    if step.result is None:
        for earlier in only_readable(engine.runs.many(run.children)):
            if earlier.parentage and earlier.parentage.step == step.name:
                engine.runs.request_stop(earlier.id, Stop.CANCEL)
        (drawn,) = engine.runs.free_ids(1)
        step.result = Child(name=step.name, id=drawn).model_dump(mode="json")
        run.children.append(drawn)
    context.save()
    child_id = Child.model_validate(step.result).id
    if not engine.runs.many([child_id]):
        with own_code.watched(context, "start"):
            child = new_child(engine, run, request, child_id)
        if run.work.commit != run.work.origin:
            child_refs.push(context.workspace.repo, run, child_id, run.work.commit)
        for note in engine.runs.notes(run.id)[len(engine.runs.notes(child_id)) :]:
            engine.runs.add_note(child_id, note)
        runs.store(engine, [child], parent=context.lease)
    engine.dispatch()
    return Ending(cause=Cause.FINISHED, detail=f"It is run {child_id}.")


def cancel(context: JobContext, request: Cancel) -> Ending:
    for child_id in request.children:
        context.engine.runs.request_stop(child_id, Stop.CANCEL)
    return Ending(cause=Cause.FINISHED)


def adopt(context: JobContext, request: Adopt, step: Step) -> Ending:
    """The result is the child's evidence, if that is evidence for the parent's own goal and checks."""
    workspace, child = _with_work_of(context, request.child)
    if context.run.work.by_hand and not is_ancestor(
        workspace.repo, context.run.work.by_hand, child.work.commit
    ):
        hand_edits.set_aside(context, f"The work of run {child.id} has replaced what was edited by hand.")
    workspace.move_to(child.work.commit)
    context.run.notes_heard = 0
    context.run.work.adopted, context.run.work.conflict = child.work.commit, None
    is_candidate = child.parentage and child.parentage.is_candidate
    step.result = child.result.evidence if is_candidate else None
    _take_over(context, child)
    return Ending(cause=Cause.FINISHED, detail=f"The work is now that of run {child.id}.")


def merge(context: JobContext, request: Merge, step: Step) -> Ending:
    """Conflicts are committed as they are, for an agent. The result lists them."""
    (workspace, child), run = _with_work_of(context, request.child), context.run
    parents, files = [run.work.commit, child.work.commit], []
    if child.work.changed and not is_ancestor(workspace.repo, child.work.commit, run.work.commit):
        merged = merging.combine(workspace.repo, run.work.commit, child.work.commit)
        subject = f"Merge {one_line(child.parentage.step if child.parentage else child.id, 60)}"
        workspace.move_to(workspace.commit_tree(merged.tree, parents, message_of(subject, step_line(run))))
        files = [*map(printable, merged.conflicts)]
        run.work.conflict = Conflict(parents=parents, files=files) if files else None
    elif run.work.conflict:  # the step is done again, and its conflict is still there
        files = run.work.conflict.files
    step.result = {"files": [*files], "ours": parents[0], "theirs": parents[1]}
    _take_over(context, child)
    outcome = f"conflicts in {listing(files)}" if files else "is merged"
    return Ending(cause=Cause.FINISHED, detail=f"The work of run {child.id} {outcome}.")


def confirm_resolved(context: JobContext, step: Step) -> Ending:
    """The result says what is left of the conflict, or which other changes were lost, if any."""
    run, work, commits = context.run, context.run.work, context.workspace.commits
    step.result = conflicts.left_over(run, commits.git, work.commit)
    if step.result is None and work.conflict:
        ours, theirs = work.conflict.parents
        sides = resolutions.Sides(ours, theirs)
        if lost := resolutions.lost_changes(run, commits, sides, work.commit):
            step.result = f"{lost.finding} Only a person can allow that, with --may-edit.\n\n{lost.diff}"
    if step.result is None:
        work.conflict = None
    return Ending(cause=Cause.FINISHED)


def _with_work_of(context: JobContext, child_id: str) -> tuple[Clone, Run]:
    workspace, child = context.workspace, context.engine.runs.get(child_id)
    assert isinstance(workspace, Clone)
    context.save()
    workspace.rewind()
    child_refs.fetch(workspace.repo, child)
    return workspace, child


def _take_over(context: JobContext, child: Run) -> None:
    """What the user should know of a child's work is said of the parent's too."""
    run = context.run
    run.work.left_out = [*dict.fromkeys([*run.work.left_out, *child.work.left_out])]
    run.notes_heard = max(run.notes_heard, follow_ups.heard_by(context, child))
    run.spending.unpriced = sorted({*run.spending.unpriced, *child.spending.unpriced})
    for warning in child.work.warnings:
        context.warn(warning)
    if child.work.base != child.work.origin:  # its agent has merged the base branch
        bases.tips(context.workspace.repo, run.target)
        base_branch.follow(context)
