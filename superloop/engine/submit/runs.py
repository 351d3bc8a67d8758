"""Turns a draft into a queued run."""

from datetime import tzinfo

from superloop.engine.engine import Engine
from superloop.engine.submit import pull_rules, start_plan, workflows
from superloop.engine.submit.draft import Draft
from superloop.engine.submit.pasted_secrets import PastedSecrets
from superloop.model.batch import Batch
from superloop.model.errors import BadInput
from superloop.model.run import Job, Run
from superloop.model.run_parts import Backup, Placement, Spending, Work
from superloop.model.secrets import by_name
from superloop.model.settings import Settings
from superloop.model.status import Reason, Status
from superloop.model.text import listing
from superloop.model.wait import Wait
from superloop.process import variables
from superloop.store.lease import Lease
from superloop.workflow.requests import Prepare
from superloop.workspace import known_secrets


def first_job(settings: Settings) -> Job:
    return Job(step=Prepare().name, role="prepare", time_limit=settings.check_timeout * len(settings.setup))


def submit(engine: Engine, draft: Draft, run_id: str | None = None) -> Run:
    """Stores and queues a run. If a run has `run_id` already, an earlier try made it, and it is returned."""
    if run_id and engine.runs.many([run_id]):
        return engine.runs.get(run_id)
    if not draft.round:
        start_plan.refuse_if_taken(engine, draft)
    while True:
        run = new_run(engine, draft, engine.redis.now(), run_id or engine.runs.free_ids(1)[0])
        if store(engine, [run], replaces=draft.replaces):
            break
        if run_id:
            return engine.runs.get(run_id)
    for note in draft.notes:
        engine.runs.add_note(run.id, by_name(note, known_secrets.of_run(run)))
    engine.dispatch()
    return run


def store(
    engine: Engine,
    runs: list[Run],
    batch: Batch | None = None,
    *,
    again: bool = False,
    replaces: str | None = None,
    parent: Lease | None = None,
) -> bool:
    for settings in {run.settings.workflow_snapshot: run.settings for run in runs}.values():
        workflows.share(engine, settings)
    for queue, agents in {run.lane.queue: run.all_agents for run in runs if run.any_node_may_claim}.items():
        engine.nodes.share(queue, agents)
    return engine.runs.create(runs, batch, again=again, replaces=replaces, parent=parent)


def refuse_variables_without_worker(engine: Engine, draft: Draft) -> None:
    """Refuses `pass-env` values if no worker runs here, since they never leave this machine."""
    is_remote = draft.start.target.is_url and engine.config.redis_url
    if draft.variables and is_remote and engine.home.node not in engine.nodes.known():
        raise BadInput(
            f"pass-env names {listing(sorted(draft.variables))}, but no worker runs here, "
            "and a value is never sent through Redis. Start a worker here, "
            "or unset the variable so that the run gets its node's value."
        )


def new_run(
    engine: Engine,
    draft: Draft,
    now: float,
    run_id: str,
    zone: tzinfo | None = None,
    pasted: PastedSecrets | None = None,
) -> Run:
    settings, start = draft.settings, draft.start
    run_dir, workspace = engine.home.folders_of(run_id, settings, start.target)
    placement = Placement(
        node=engine.home.node, home=engine.home.path, path=draft.path, run_dir=run_dir, workspace=workspace
    )
    work = Work(origin=start.commit, base=start.commit, commit=start.commit, first_base=draft.first_base)
    work.clashes, work.warnings = [*draft.clashes], [*draft.warnings]
    work.refused, work.base_before_merge = dict(draft.refused), draft.base_before_merge
    work.first_origin = draft.first_origin
    if draft.inherited:
        work.commit, work.round_start, work.changed = draft.inherited, draft.inherited, True
    if settings.pass_env:
        refuse_variables_without_worker(engine, draft)
        values = variables.without_tokens(draft.variables) if settings.pr or draft.issue else draft.variables
        placement.variables_file = variables.write(engine.home.folder("variables") / f"{run_id}.json", values)
    if engine.config.redis_url and not draft.needs_this_node:
        placement.backup = Backup(after=work.commit, commit=work.commit)
    run = Run(
        id=run_id,
        goal=draft.goal,
        settings=settings,
        target=start.target,
        agents=draft.agents,
        fallback=draft.fallback,
        batch=draft.batch,
        needs=list(draft.needs),
        retry_of=draft.retry_of,
        round=draft.round,
        parentage=draft.parentage,
        handover=draft.handover,
        notes_heard=draft.notes_heard,
        job=first_job(settings),
        created_at=now,
        placement=placement,
        work=work,
        spending=Spending(max_calls=draft.max_calls),
    )
    run.issue, run.pull_key = draft.issue, draft.pull_key
    (pasted or PastedSecrets()).replace_in(run, dict(draft.variables))
    if settings.pr and not draft.pull_key:
        run.pull_key = pull_rules.key_for(run_id)
        pull_rules.track(engine, run, draft.repository or pull_rules.repository_of(engine.config, run.target))
    if draft.needs and not draft.retry_of:
        run.move(Status.PENDING, Wait(reason=Reason.NEEDS, detail="It waits for the runs that it needs."))
    run.set_deadline(given=now, started=None, zone=zone)
    return run
