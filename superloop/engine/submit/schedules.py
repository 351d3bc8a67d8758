"""Adds schedules, and turns a due one into a run. Firing is safe to interrupt, or to do twice at once."""

import re
import secrets

from superloop.engine.engine import Engine
from superloop.engine.submit import runs, workflows
from superloop.engine.submit.draft import Draft
from superloop.engine.submit.templates import draft_from
from superloop.model.errors import BadInput, Problem, WrongState
from superloop.model.run import Run, UnreadableRun
from superloop.model.schedule import Schedule
from superloop.model.text import one_line
from superloop.model.timetable import Timetable
from superloop.process import variables
from superloop.store.schedules import Schedules

RETRY_SECONDS = 60


def add(engine: Engine, name: str, timetable: Timetable, draft: Draft) -> Schedule:
    """Stores a schedule. Its settings and agents are fixed as the user sees them now; its commit is not."""
    if not re.fullmatch(r"\w[\w .-]{0,59}", name):
        raise BadInput(
            f"{one_line(name, 80)!r} cannot name a schedule. Use up to 60 letters, digits and dashes."
        )
    now, place = engine.redis.now(), draft.start.target
    # Otherwise each run would start from whatever branch the user happens to have checked out.
    base = place.branch or draft.settings.base or draft.start.commit or None
    runs.refuse_variables_without_worker(engine, draft)
    workflows.share(engine, draft.settings)
    variables_file = None
    if draft.settings.pass_env:
        variables_file = engine.home.folder("variables") / f"schedule-{secrets.token_hex(4)}.json"
        variables.write(variables_file, draft.variables)
    schedule = Schedule(
        name=name,
        timetable=timetable,
        goal=draft.goal,
        settings=draft.settings.model_copy(update={"target": str(place), "base": base}),
        agents=draft.agents,
        fallback=draft.fallback,
        max_calls=draft.max_calls,
        path=draft.path,
        variables_file=variables_file,
        node=engine.home.node if draft.needs_this_node else None,
        due_at=timetable.after(now, now),
    )
    if not Schedules(engine.redis).save(schedule):
        forget_variables(schedule)
        raise WrongState(f"There is a schedule {name} already. `superloop schedule remove {name}` first.")
    return schedule


def forget_variables(schedule: Schedule) -> None:
    if schedule.variables_file:
        schedule.variables_file.unlink(missing_ok=True)


def fire(engine: Engine, name: str) -> None:
    schedules = Schedules(engine.redis)
    schedule = schedules.get(name)
    if schedule is None:
        return
    if schedule.due_at > (now := engine.redis.now()):  # another beat has fired it, or the clock was set back
        schedule.due_at = schedule.timetable.brought_forward(schedule.due_at, now)
        schedules.save(schedule)
        return
    if schedule.firing is None:
        if schedule.last_run and engine.runs.is_unfinished(schedule.last_run):
            schedule.skipped += 1
            _set_next_due(engine, schedule)
            return
        (schedule.firing,) = engine.runs.free_ids(1)
        if not schedules.save(schedule):
            return
    if not stored_run(engine, schedule.firing):
        try:
            draft = _draft(schedule)
        except (Problem, OSError) as error:
            now, schedule.problem = engine.redis.now(), one_line(str(error), 500)
            schedules.save(schedule, min(now + RETRY_SECONDS, schedule.timetable.after(now, schedule.due_at)))
            return
        # A URL may have taken a minute to answer.
        if not (current := schedules.get(name)) or current.firing != schedule.firing:
            return
        run = runs.new_run(engine, draft, engine.redis.now(), schedule.firing, schedule.timetable.zone())
        runs.store(engine, [run])
        engine.dispatch()
    schedule.last_run, schedule.firing, schedule.problem, schedule.skipped = schedule.firing, None, None, 0
    _set_next_due(engine, schedule)


def stored_run(engine: Engine, run_id: str | None) -> Run | UnreadableRun | None:
    return next(iter(engine.runs.many([run_id])), None) if run_id else None


def _set_next_due(engine: Engine, schedule: Schedule) -> None:
    """Sets the next due time counting from now, so that one run makes up for any number of missed times."""
    schedule.due_at = schedule.timetable.after(max(engine.redis.now(), schedule.due_at), schedule.due_at)
    Schedules(engine.redis).save(schedule)


def _draft(schedule: Schedule) -> Draft:
    due = schedule.timetable.local(schedule.due_at)
    name = f"{(schedule.settings.name or schedule.name)[:80]}-{due:%Y%m%d-%H%M%S}"
    return draft_from(schedule, schedule.goal, name)
