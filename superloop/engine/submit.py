"""Turns a draft into a queued run."""

from datetime import tzinfo

from superloop.engine import roaming, topic
from superloop.engine.drafts import Draft
from superloop.engine.engine import Engine
from superloop.engine.steps import first_job
from superloop.model.batch import Batch
from superloop.model.run import Backup, Run
from superloop.model.status import Reason, Status


def submit(engine: Engine, draft: Draft) -> Run:
    topic.refuse_if_open(engine, draft.settings, draft.start.target)
    run = None
    while not (run and store(engine, [run])):
        run = new_run(engine, draft, engine.redis.now(), engine.runs.free_ids(1)[0])
    for note in draft.notes:
        engine.runs.add_note(run.id, note)
    engine.dispatch()
    return run


def store(engine: Engine, runs: list[Run], batch: Batch | None = None, *, again: bool = False) -> bool:
    for cast in {run.lane.queue: run.cast for run in runs if run.is_free}.values():
        engine.nodes.share(cast)
    return engine.runs.create(runs, batch, again=again)


def new_run(engine: Engine, draft: Draft, now: float, run_id: str, zone: tzinfo | None = None) -> Run:
    settings, start = draft.settings, draft.start
    run_dir, workspace = roaming.folders(engine.home, run_id, settings, start.target)
    commit = draft.inherited or start.commit
    roams = start.target.is_url and engine.config.redis_url
    run = Run(
        id=run_id,
        goal=draft.goal,
        settings=settings,
        target=start.target,
        agents=draft.agents,
        fallback=draft.fallback,
        max_calls=draft.max_calls,
        node=engine.home.node,
        backup=Backup(after=f"{commit}", commit=f"{commit}") if roams else None,
        batch=draft.batch,
        needs=list(draft.needs),
        path=draft.path,
        run_dir=run_dir,
        workspace=workspace,
        job=first_job(settings),
        created_at=now,
        origin=start.commit,
        base=start.commit,
        commit=commit,
        retry_of=draft.retry_of,
        first_base=draft.first_base,
        changed=draft.inherited is not None,
    )
    if draft.needs and not draft.retry_of:
        run.move(Status.PENDING, Reason.NEEDS, "It waits for the runs that it needs.")
    run.count_deadline(given=now, started=None, zone=zone)
    return run
