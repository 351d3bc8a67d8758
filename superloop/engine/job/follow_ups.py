"""Makes what a person has told a run, or has refused, take effect before the run completes."""

from contextlib import suppress

from superloop.engine.job.context import JobContext
from superloop.model.journal import has_been_written_to
from superloop.model.run import Run
from superloop.model.run_parts import FollowUp
from superloop.model.text import listing
from superloop.workflow.follow_up import REVIEWER, WORKER
from superloop.workspace.git import GitFailed


def add(context: JobContext, kind: FollowUp) -> None:
    """Appends steps to the run's workflow. Their agents are those that have written and reviewed so far."""
    run = context.run
    attempts = [attempt for step in context.journal.values() for attempt in step.attempts]
    writers = [attempt.agent for attempt in attempts if attempt.writes and attempt.agent]
    first = next(iter(run.agents.values()))
    writer = run.agents.setdefault(WORKER.name, writers[-1] if writers else first)
    run.agents.setdefault(REVIEWER.name, writer)
    run.follow_ups.append(kind)


def all_notes_are_heard(context: JobContext) -> bool:
    """Returns True if the run may complete, and it then takes no more notes. Otherwise adds a follow-up.

    A note counts as heard by an agent that could act on it: one that writes, if the run has any.
    """
    run, journal = context.run, context.journal
    if not (has_been_written_to(journal) or run.children):
        shown = [step.attempts[-1].notes for step in journal.values() if step.done and step.attempts]
        run.notes_heard = max([run.notes_heard, *shown])
    if not context.with_redis(lambda: context.lease.script("close_notes", run.notes_heard)):
        return True
    context.lease.log("A note came too late for the agent that did the work, so an agent is called for it.")
    add(context, FollowUp.NOTES)
    return False


def heard_by(context: JobContext, child: Run) -> int:
    """Returns how many of the run's notes, from the first on, the agents of its child have heard."""
    runs = context.engine.runs
    heard, own = runs.notes(child.id)[: child.notes_heard], runs.notes(context.run.id)
    return next((number for number, note in enumerate(own) if note not in heard), len(own))


def put_back_refused(context: JobContext) -> None:
    """Takes a change that a person has refused out of the work. In place, that is left to the agent."""
    run, work, workspace = context.run, context.run.work, context.workspace
    if not (work.refusing and workspace.exists):
        return
    files = work.refusing.files
    with suppress(GitFailed):  # the run has moved to a node that lacks the tree
        if work.refusing.without and workspace.put_back(
            work.refusing.without, [*map(run.target.from_root, files)]
        ):
            workspace.commit(workspace.tree(), f"Put back {listing(files, 3)}")
            context.lease.log(f"The change to {listing(files)} was refused, and has been taken out.")
    work.refusing = None
