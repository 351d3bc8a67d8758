"""Everything goes on when the wall clock is set back. The tests fake it, for the code under test alone."""

from datetime import timedelta

import pytest
from celery import Celery

from superloop.beat import watchdog
from superloop.engine.submit import schedules
from superloop.model.errors import Problem
from superloop.model.status import Status
from superloop.model.timetable import Timetable
from superloop.services.health import require_healthy
from superloop.services.scheduler import ENTRY, SteadyScheduler
from superloop.store import connection
from superloop.store.schedules import Schedules

HOUR = 3600


@pytest.fixture
def set_clock(monkeypatch):
    """Sets Redis's clock, as engines that are made afterwards see it, to so many seconds from the truth."""
    source, now = connection._source, connection.Connection.now

    def set_to(offset):
        shifted = f"tonumber(clock[1]) + {offset}"
        monkeypatch.setattr(connection, "_source", lambda n: source(n).replace("tonumber(clock[1])", shifted))
        monkeypatch.setattr(connection.Connection, "now", lambda redis: now(redis) + offset)

    return set_to


def test_beat_goes_on_sending_the_watchdogs_message(monkeypatch):
    app = Celery(broker="memory://", set_as_current=False)
    app.conf.beat_schedule = {ENTRY: {"task": "tick", "schedule": 2, "options": {"queue": "ticks"}}}
    scheduler, earlier = SteadyScheduler(app, max_interval=2), app.now() - timedelta(hours=1)
    scheduler.tick()
    monkeypatch.setattr(app, "now", lambda: earlier)
    scheduler.tick()
    assert scheduler.connection.default_channel.queue_purge("ticks") == 2


def test_a_dead_worker_is_unhealthy_and_its_run_is_resumed_after_a_lease(idle, repo, script, set_clock):
    idle.home.config.write_text("lease = 600")
    run = idle.start(repo, script("touch done"), check="test -f done")
    lease = idle.engine.runs.claim(run.id, 0)
    lease.run.move(Status.IN_PROGRESS)
    lease.save()
    idle.engine.scanner.heartbeat("worker", idle.home.node)

    set_clock(-HOUR)
    watchdog.tick(idle.engine)
    require_healthy(idle.engine, "worker")
    for seconds in 250, 500:
        set_clock(seconds - HOUR)
        watchdog.tick(idle.engine)
    assert idle.get(run).status == "IN_PROGRESS"

    set_clock(750 - HOUR)
    watchdog.tick(idle.engine)
    assert idle.get(run).status == "RESUMING"
    with pytest.raises(Problem, match="No worker"):
        require_healthy(idle.engine, "worker")


def test_a_lost_message_is_sent_again_but_a_backlog_is_not(idle, repo, script, set_clock):
    first = idle.start(repo, script("true"), check="true")
    idle.engine.scanner.heartbeat("watchdog", idle.home.node)
    set_clock(-HOUR)
    second = idle.start(repo, script("true"), check="true")
    set_clock(60 - HOUR)
    assert idle.engine.scanner.lost() == []
    idle.engine.redis.command("RPOP", first.lane.key, 2)
    assert {message.run.id for message in idle.engine.scanner.lost()} == {first.id, second.id}


def test_an_interval_schedule_does_not_wait_for_the_clock_to_catch_up(idle, repo, script, set_clock):
    draft = idle.draft(target=str(repo), adapter_command=str(script("true")), check="true")
    added = schedules.add(idle.engine, "often", Timetable(when="30m", timezone="UTC"), draft)
    idle.engine.scanner.heartbeat("watchdog", idle.home.node)
    set_clock(-HOUR)
    store = Schedules(idle.engine.redis)
    assert store.due(idle.home.node) == ["often"]
    schedules.fire(idle.engine, "often")
    moved = store.get("often")
    assert (moved.due_at, moved.last_run) == (pytest.approx(added.due_at - HOUR, abs=0.01), None)
    assert store.due(idle.home.node) == []
