"""Applies a workflow's `on_start` hook to a new run: it may go on from an earlier branch, or be refused."""

import glob
import posixpath
from dataclasses import replace

from superloop.engine.engine import Engine
from superloop.engine.submit.draft import Draft
from superloop.model.errors import WrongState
from superloop.store.runs import only_readable
from superloop.workflow import registry
from superloop.workspace import published


def applied(draft: Draft) -> Draft:
    """Returns the draft with its workflow's start plan applied, which may start it from an earlier branch.

    That branch's work is still measured against the commit where it parted from the base.
    """
    plan, start = registry.start_plan(draft.goal, draft.settings), draft.start
    if not plan.resumes or not start.commit:
        return replace(draft, remark=plan.remark)
    folder = posixpath.join(glob.escape(start.target.folder), plan.resumes)
    with published.mirror(start.target) as git:
        tips = start.commit, "--branches=superloop/*"
        latest = git("rev-list", "-1", "--date-order", *tips, "--", f":(glob){folder}/**")
        if not latest or git.maybe("merge-base", "--is-ancestor", latest, start.commit) is not None:
            return replace(draft, remark=plan.remark)
        # Take the oldest branch that contains `latest`: the newer ones were started from that branch.
        found = ("--count=1", "--sort=committerdate", "--format=%(objectname) %(refname:lstrip=2)")
        tip, branch = git("for-each-ref", *found, "--contains", latest, "refs/heads/superloop").split()
        parted = git.maybe("merge-base", start.commit, tip) or start.commit
    remark = f"The {plan.subject} goes on from the branch {branch}."
    if parted != start.commit:
        remark += " That branch lacks the target's later commits."
    return replace(draft, start=replace(start, commit=parted), inherited=tip, remark=remark)


def refuse_if_taken(engine: Engine, draft: Draft) -> None:
    """Refuses an exclusive run while another on the same target and subject is unfinished."""
    if not (plan := registry.start_plan(draft.goal, draft.settings)).exclusive:
        return
    target = str(draft.start.target)
    for run in only_readable(engine.runs.newest(unfinished=True)):
        is_alike = run.settings.workflow == draft.settings.workflow and str(run.target) == target
        if is_alike and registry.start_plan(run.goal, run.settings).subject == plan.subject:
            raise WrongState(
                f"Run {run.id} is still on the {plan.subject}. `superloop status {run.id}` shows it; "
                f"after `superloop cancel {run.id}`, a new run goes on from its work."
            )
