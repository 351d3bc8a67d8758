"""Makes sure, as a run is about to complete, that nothing outside the journal has outdated its evidence."""

from superloop.engine.job.context import JobContext
from superloop.model.journal import StepKind, reopen_from
from superloop.model.status import Evidence
from superloop.model.text import listing, printable


def evidence_holds(context: JobContext, evidence: Evidence | None) -> bool:
    """Returns False if some steps must be done again first. They are then open."""
    if context.run.settings.in_place:
        return evidence is Evidence.ACCEPTED or _folder_is_as_gated(context)
    return evidence is not Evidence.CHECKED or _start_is_current(context)


def waits_so_far(context: JobContext) -> int:
    """Counts the times that the run and its descendants have needed a person."""
    descendants = context.with_redis(lambda: context.engine.runs.descendants(context.run))
    return sum(each.work.waits for each in (context.run, *descendants))


def _start_is_current(context: JobContext) -> bool:
    """A person may have mended what a check needs, such as a database. Its pass would then prove nothing."""
    waits = waits_so_far(context)
    outdated = [
        step
        for step in context.journal.values()
        if step.done and step.failed_after_waits not in (None, waits)
    ]
    for step in outdated:
        context.lease.log(f"{step.name}: the run has been stuck since, so it is measured again.")
        step.done = False
    return not outdated


def _folder_is_as_gated(context: JobContext) -> bool:
    """Has the gate done again after any change, and the later steps too if the work may have been altered.

    A new file does not alter it. Nor does one that changes once more, as an agent's log does at every call.
    """
    work, workspace = context.run.work, context.workspace
    if not work.gate_trees:
        return True
    (before, after), tree = work.gate_trees, workspace.tree()
    changed = {*workspace.commits.changed_files(after, tree)} - {
        *workspace.commits.changed_files(before, after)
    }
    if not changed:
        return True
    names = [*map(printable, sorted(changed))]
    context.warn(f"The folder changed after the gate, which was done again: {listing(names)}.")
    gates = (step for step in context.journal.values() if step.kind is StepKind.GATE and step.done)
    gate = max(gates, key=lambda step: step.position)
    gate.done = False
    if {*map(printable, changed.intersection(workspace.commits.files(after)))} - {*work.changed_after_gate}:
        workspace.commit(tree, "The folder as it was found after the gate")
        reopen_from(context.journal, gate)
    work.changed_after_gate = sorted({*work.changed_after_gate, *names})
    return False
