"""Turns a draft into a queued run."""

from datetime import tzinfo

from superloop.engine.engine import Engine
from superloop.engine.steps import first_job
from superloop.engine.submit import start_plan
from superloop.engine.submit.draft import Draft
from superloop.model.batch import Batch
from superloop.model.run import Run
from superloop.model.run_parts import Backup, Placement, Spending, Work
from superloop.model.status import Reason, Status
from superloop.model.wait import Wait


def submit(engine: Engine, draft: Draft) -> Run:
    start_plan.refuse_if_taken(engine, draft)
    run = None
    while not (run and store(engine, [run])):
        run = new_run(engine, draft, engine.redis.now(), engine.runs.free_ids(1)[0])
    for note in draft.notes:
        engine.runs.add_note(run.id, note)
    engine.dispatch()
    return run


def store(engine: Engine, runs: list[Run], batch: Batch | None = None, *, again: bool = False) -> bool:
    for agents in {run.lane.queue: run.all_agents for run in runs if run.any_node_may_claim}.values():
        engine.nodes.share(agents)
    return engine.runs.create(runs, batch, again=again)


def new_run(engine: Engine, draft: Draft, now: float, run_id: str, zone: tzinfo | None = None) -> Run:
    settings, start = draft.settings, draft.start
    run_dir, workspace = engine.home.folders_of(run_id, settings, start.target)
    placement = Placement(node=engine.home.node, path=draft.path, run_dir=run_dir, workspace=workspace)
    work = Work(origin=start.commit, base=start.commit, commit=start.commit, first_base=draft.first_base)
    if draft.inherited:
        work.commit, work.changed = draft.inherited, True
    if start.target.is_url and engine.config.redis_url:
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
        job=first_job(settings),
        created_at=now,
        placement=placement,
        work=work,
        spending=Spending(max_calls=draft.max_calls),
    )
    if draft.needs and not draft.retry_of:
        run.move(Status.PENDING, Wait(reason=Reason.NEEDS, detail="It waits for the runs that it needs."))
    run.set_deadline(given=now, started=None, zone=zone)
    return run
