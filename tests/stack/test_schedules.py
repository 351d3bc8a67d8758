"""Schedules: one run for each due time, whatever happens to the beats."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from superloop.engine.submit import schedules
from superloop.model.status import Status
from superloop.model.timetable import Timetable
from superloop.services import embedded
from superloop.store.connection import Connection
from superloop.store.schedules import Schedules
from tests.harness.node import Node
from tests.harness.waiting import until

HOUR = 3600


def add(node, name, target, agent="true", overdue=0.0, moved_to=None):
    """An hourly schedule, due since `overdue` seconds."""
    options = {"target": str(target), "adapter_command": str(agent), "check": "test -f done"}
    drafted = node.draft(**options)
    schedules.add(node.engine, name, Timetable(when="1h", timezone="UTC"), drafted)
    make_due(node, name, overdue, moved_to)


def make_due(node, name, overdue=0.0, moved_to=None):
    schedule = stored(node, name)
    schedule.settings = schedule.settings.model_copy(update={"target": moved_to or schedule.settings.target})
    schedule.due_at = node.engine.redis.now() - overdue
    assert Schedules(node.engine.redis).save(schedule)


def stored(node, name):
    return Schedules(node.engine.redis).get(name)


def runs_of(node, name):
    return [run for run in node.engine.runs.newest() if (run.settings.name or "").startswith(f"{name}-")]


def listed(node, name):
    return next(s for s in json.loads(node.cli("schedule", "list", "--json").stdout) if s["name"] == name)


@pytest.fixture(scope="module")
def beatless(tmp_path_factory):
    """Only Redis runs, so the test decides when a schedule is fired."""
    node = Node(tmp_path_factory.mktemp("node"))
    with embedded.using(node.home):
        yield node
    node.close()


@pytest.fixture
def node(node):
    yield node
    store = Schedules(node.engine.redis)
    for name in store.names():
        store.remove(name)


def test_a_schedule_runs_in_its_adders_folder_and_path_until_it_is_removed(node, repo, script):
    agent = script("touch done", name="only-on-this-path")
    path = f"{agent.folder}{os.pathsep}{os.environ['PATH']}"
    options = "--adapter-command", agent.name, "--check", "test -f done"
    node.cli("schedule", "add", "often", "1s", "Do it", *options, cwd=repo, env={"PATH": path})
    first = node.settled(until(lambda: runs_of(node, "often"))[-1])
    assert (first.status, first.goal, first.placement.path) == (Status.COMPLETED, "Do it", path)
    newer = repo.commit({"later": ""})
    until(lambda: runs_of(node, "often")[0].work.base == newer)
    node.cli("schedule", "remove", "often")
    assert stored(node, "often") is None
    assert "no schedule 'often'" in node.cli("schedule", "remove", "often", code=2).stderr


def test_the_example_is_added_once(node, repo, fake_claude):
    fake_claude()
    example = Path(__file__).parents[2] / "examples/schedule.sh"
    env = node.env | {"PATH": os.environ["PATH"]}
    first, again = (
        subprocess.run([example], cwd=repo, env=env, capture_output=True, text=True) for _ in "12"
    )
    assert first.stdout.startswith("nightly-warnings: 30 2 * * 1-5 (Europe/Berlin)"), first.stderr
    assert (again.returncode, "already" in again.stderr) == (2, True)
    settings = stored(node, "nightly-warnings").settings
    assert (settings.max_cost, settings.autonomous) == (5, True)
    shown = listed(node, "nightly-warnings")
    assert ([time[11:16] for time in shown["next"]], shown["problem"]) == (["02:30"] * 3, None)


def test_a_slow_url_and_a_lost_target_hold_up_no_other_schedule(node, repo, script, tmp_path):
    ssh = script("marked asked && mark again; mark asked; await answer; exit 1")
    config = node.folder / ".gitconfig"  # of the stack's HOME
    config.write_text(f"[core]\nsshCommand = {ssh} </dev/null\n[ssh]\nvariant = simple\n")
    try:
        for name, target in {"slow": "git@localhost:app.git", "lost": str(tmp_path / "gone")}.items():
            add(node, name, repo, moved_to=target)
        ssh.reached("asked")
        add(node, "sound", repo, script("touch done"))
        assert node.settled(until(lambda: runs_of(node, "sound"))[0]).status is Status.COMPLETED
        assert "gone does not exist" in listed(node, "lost")["problem"]
        assert (ssh.marked("again"), stored(node, "slow").problem) == (False, None)
    finally:
        ssh.mark("answer")
        config.unlink()
    assert "cannot be read" in until(lambda: stored(node, "slow").problem)


def test_beats_at_once_make_one_run_however_many_times_were_missed(beatless, repo):
    add(beatless, "race", repo, overdue=100.5 * HOUR)
    with ThreadPoolExecutor(6) as beats:
        list(beats.map(lambda _: schedules.fire(beatless.engine, "race"), range(12)))
    (run,) = runs_of(beatless, "race")
    after = stored(beatless, "race")
    assert (after.last_run, after.firing, after.skipped) == (run.id, None, 0)
    assert 0 < after.due_at - run.created_at <= HOUR / 2


class Crash(BaseException):
    pass


class Doomed(Connection):
    """Stops its caller dead after so many calls to Redis."""

    def __init__(self, url, calls):
        super().__init__(url)
        self.left = calls

    def _guarded(self, function, *args):
        if not self.left:
            raise Crash
        self.left -= 1
        return super()._guarded(function, *args)


def test_a_crash_between_any_two_steps_of_firing_leaves_one_run(beatless, repo):
    for calls in count():
        add(beatless, name := f"crash{calls}", repo)
        try:
            schedules.fire(replace(beatless.engine, redis=Doomed(beatless.home.redis_url, calls)), name)
            break
        except Crash:
            assert name in Schedules(beatless.engine.redis).due(beatless.home.node)
        schedules.fire(beatless.engine, name)
        assert [run.id for run in runs_of(beatless, name)] == [stored(beatless, name).last_run]
    assert calls > 3


def test_a_due_time_is_skipped_while_the_last_run_is_unfinished(beatless, repo):
    add(beatless, "long", repo)
    schedules.fire(beatless.engine, "long")
    make_due(beatless, "long")
    schedules.fire(beatless.engine, "long")
    (run,) = runs_of(beatless, "long")
    shown = listed(beatless, "long")
    assert (shown["skipped"], shown["last_status"]) == (1, "PENDING")
    assert "No beat is running on node" in shown["problem"]

    beatless.cancel(run)
    make_due(beatless, "long")
    schedules.fire(beatless.engine, "long")
    assert len(runs_of(beatless, "long")) == 2


def test_a_target_that_comes_back_gets_its_run(beatless, repo):
    add(beatless, "back", repo)
    away = repo.path.rename(repo.path.with_name("away"))
    schedules.fire(beatless.engine, "back")
    assert "does not exist" in stored(beatless, "back").problem
    assert "back" not in Schedules(beatless.engine.redis).due(beatless.home.node)
    away.rename(repo.path)
    schedules.fire(beatless.engine, "back")
    assert (len(runs_of(beatless, "back")), stored(beatless, "back").problem) == (1, None)


def test_a_local_path_belongs_to_its_node_and_a_url_to_any(beatless, repo):
    add(beatless, "local", repo)
    add(beatless, "url", f"file://{repo}")
    store = Schedules(beatless.engine.redis)
    assert {"local", "url"} <= {*store.due(beatless.home.node)}
    assert store.due("another") == ["url"]


def test_a_clock_deadline_is_that_of_the_schedules_zone(beatless, repo):
    options = {"target": str(repo), "adapter_command": "true", "deadline": "07:00"}
    drafted = beatless.draft(**options)
    schedules.add(beatless.engine, "zoned", Timetable(when="1h", timezone="Asia/Kolkata"), drafted)
    make_due(beatless, "zoned")
    schedules.fire(beatless.engine, "zoned")
    (run,) = runs_of(beatless, "zoned")
    assert run.spending.deadline_at % (24 * HOUR) == 1.5 * HOUR


def test_a_stored_time_that_never_comes_is_listed_with_the_mend(beatless, repo):
    add(beatless, "misread", repo)
    schedule = stored(beatless, "misread")
    schedule.timetable = Timetable(when="0 2 30-30 2 *", timezone="UTC")
    Schedules(beatless.engine.redis).save(schedule)
    assert re.search("never comes.*add it again", listed(beatless, "misread")["problem"])
    beatless.cli("schedule", "remove", "misread")
