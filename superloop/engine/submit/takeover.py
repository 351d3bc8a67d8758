"""Drafts what every successor takes over from an ended run: its work, its settings and its place."""

import glob

from superloop.config.caller import Caller
from superloop.engine.control import branches
from superloop.engine.engine import Engine
from superloop.engine.submit.draft import Draft
from superloop.engine.submit.sandbox_rules import fixed_path
from superloop.model.errors import WrongState
from superloop.model.run import Run
from superloop.model.settings import Settings
from superloop.model.text import listing
from superloop.process import variables
from superloop.process.environment import allowed
from superloop.process.sandbox.trial import require_sandbox
from superloop.store.runs import only_readable
from superloop.workflow import registry
from superloop.workspace import published, target
from superloop.workspace.repository import has_commit
from superloop.workspace.target import StartPoint


def draft_successor(
    engine: Engine, old: Run, caller: Caller, settings: Settings, head: str | None = None
) -> Draft:
    """Drafts a run that goes on from `old`: from the commit `head` if given, or else from its branch."""
    replaces = _place_to_take(engine, old)
    if not old.settings.workflow_snapshot:
        registry.require_known(old.settings.workflow)
    if settings.sandbox and not (old.target.is_url and engine.config.redis_url):
        require_sandbox(caller.path)
    work, inherited, first_base = old.work, None, None
    if settings.in_place:
        target.resolve(settings.model_copy(update={"target": old.target.location}))
        # The folder keeps the last run's changes, so those to guarded files are left for a person to accept.
        unaccepted, base = _unaccepted(old), ""
        settings = settings.model_copy(update={"protect": [*settings.protect, *map(glob.escape, unaccepted)]})
        if engine.workspace(old).exists:
            first_base = work.first_base or work.base
        elif unaccepted:
            raise WrongState(f"Run {old.id} changed {listing(unaccepted)}, and its history has been cleaned.")
    else:
        inherited = head or _work_of(engine, old)
        base = work.origin if old.needs and not inherited else work.base
    return Draft(
        goal=old.goal,
        settings=settings,
        start=StartPoint(old.target, base),
        agents=old.agents,
        fallback=old.fallback,
        max_calls=old.spending.max_calls,
        path=fixed_path(caller.path, settings, old.target) if settings.sandbox else caller.path,
        variables=variables.read(old.placement.variables_file) | allowed(settings.pass_env, caller.variables),
        inherited=inherited,
        notes=engine.runs.notes(old.id),
        retry_of=old.id,
        replaces=replaces,
        clashes=old.clashes,
        first_origin=work.started_from if inherited else None,
        base_before_merge=None if old.is_done else old.work.base_before_merge,
        refused={} if old.is_done else old.work.refused,
        first_base=first_base,
        batch=old.batch,
        issue=old.issue,
        pull_key=None if old.pull and old.pull.is_over else old.pull_key,
        needs=[need for need in old.needs if engine.runs.many([engine.runs.latest_try(need)])],
    )


def _work_of(engine: Engine, old: Run) -> str | None:
    """Returns the commit that the run's branch is at now, or None if the run left no work there."""
    tips = published.branches(old)
    if not old.has_branch_with_work:
        return None
    if tip := tips.get(old.work.branch or ""):
        return tip
    with published.mirror(old.target) as git:
        for commit in old.work.commit, old.result.merge and old.result.merge.commit:
            if commit and has_commit(git, commit):
                return commit
        return branches.restore(engine, old, git, lambda _: None)


def _place_to_take(engine: Engine, old: Run) -> str:
    """Returns the newest run of the lineage. If that is a later one, it must have come to nothing."""
    old.refuse_if_child()
    if not old.status.final:
        raise WrongState(f"Run {old.id} has not ended. `superloop status {old.id}` says what it needs.")
    *_, newest = only_readable(engine.runs.many(engine.runs.with_successors(old.id)))
    if newest.id != old.id and (newest.is_done or not newest.status.final):
        raise WrongState(
            f"Run {newest.id} has taken the place of {old.id}, and is {newest.status}. Name that one."
        )
    return newest.id


def _unaccepted(run: Run) -> list[str]:
    gate = run.result.gate
    return gate.guarded.files if gate and gate.guarded and not run.result.evidence else []
