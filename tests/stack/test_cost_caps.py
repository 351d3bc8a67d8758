"""A cost cap holds with calls in parallel, and calls stay parallel where it has room."""

import json
import os
import random
import signal

import pytest

from superloop.model.agent import Agent, Usage
from superloop.model.ending import Cause, Ending
from superloop.model.journal import Attempt, Step, StepKind
from superloop.model.status import Reason, Status
from superloop.model.wait import Wait
from superloop.services import embedded
from superloop.store import admission
from superloop.store.connection import Connection
from superloop.store.runs import Runs
from superloop.store.scanner import Scanner
from tests.harness.family import ACCEPT, MAKE, children_of, planning, start_plan
from tests.harness.script import say
from tests.harness.stored import new_run
from tests.harness.waiting import until

AGENT, FOREVER = Agent(name="a", kind="claude"), 3600
DONE = "test -f done"
MEET = 'mkdir "$here/first" && await second || mark second'


def priced(cost):
    return f'{say({"answer": "Done.", "cost_usd": cost})} > "$SUPERLOOP_RESULT_FILE"'


def waiting(runs):
    return [run for run in runs if run.reason == "agent_busy"]


def test_candidates_pass_the_cap_by_one_call_even_if_the_worker_is_killed(node, repo, script):
    agent = script(f"{priced(0.9)}; marked hanging || hang; touch done", reviewer=ACCEPT)
    run = node.start(repo, agent, check=DONE, best_of=4, max_cost=1)
    agent.reached()
    until(lambda: len(waiting(children_of(node, run).values())) == 3, "three candidates to wait")
    assert "the --max-cost of $1.00" in waiting(children_of(node, run).values())[0].detail
    os.kill(node.pid("worker"), signal.SIGKILL)
    run = node.settled(run)
    assert (run.status, len(agent.calls()), run.usage.cost_usd) == ("COMPLETED", 2, 1.8)
    reserving = node.engine.redis.command("HKEYS", "superloop:reservations")  # other tests share the node
    assert {run.id, *run.children}.isdisjoint(reserving)


def test_a_cheap_planner_is_no_measure_of_the_parts(node, repo, script):
    agent = planning(script, "a", "b", "c", worker=f"await go; {MAKE}; {priced(2)}")
    run = start_plan(node, repo, agent, max_cost=1)
    until(lambda: len(waiting(children_of(node, run).values())) == 2, "two parts to wait")
    agent.mark("go")
    run = node.settled(run)
    assert (run.reason, run.usage.cost_usd) == ("budget_spent", 2)


@pytest.mark.parametrize("cap", [None, 100])
def test_the_first_calls_run_together_where_the_cap_has_room(node, repo, script, cap):
    agent = script(f"{MEET}; touch done; {priced(0.9)}")
    run = node.run(repo, agent, check=DONE, best_of=2, first=True, max_cost=cap)
    assert run.status == "COMPLETED"


def test_a_batch_passes_its_cap_by_one_call(node, repo, script, tmp_path):
    agent = script(f"await go; touch done; {priced(0.9)}")
    shared = {"target": "app", "check": DONE, "adapter-command": str(agent)}
    runs = [{"goal": f"Goal {n}"} for n in range(4)]
    file = tmp_path / "batch.json"
    file.write_text(json.dumps({"budget": {"max-cost": 1}, "defaults": shared, "runs": runs}))
    batch = node.engine.runs.get(node.cli("submit", file).stdout.split()[-1]).batch
    ids = node.engine.batches.run_ids(batch)
    until(lambda: len(waiting(node.engine.runs.many(ids))) == 3, "three runs to wait")
    agent.mark("go")
    ends = [node.settled(run) for run in node.engine.runs.many(ids)]
    assert sorted(run.reason or run.status for run in ends) == [*["COMPLETED"] * 2, *["budget_spent"] * 2]
    assert node.engine.batches.spent(batch) == (2, pytest.approx(1.8))


class Day:
    """Plays the jobs of runs that each make one call, under a daily cap. Nothing wakes a run by time."""

    def __init__(self, redis, cap, runs, seconds=FOREVER):
        self.runs, self.scanner, self.cap = Runs(redis, FOREVER), Scanner(redis, FOREVER), cap
        self.ids = [f"{n}" for n in range(runs)]
        self.runs.create([new_run(run_id, time_limit=seconds) for run_id in self.ids])
        self.queued, self.calling = [], {}

    def fetch_messages(self):
        self.queued += [message.run.id for message in self.scanner.unsent()]

    def claim(self, run_id):
        lease = self.runs.claim(run_id, self.runs.ticket(run_id))
        lease.run.status, lease.run.wait = Status.IN_PROGRESS, None
        return lease

    def ask(self, run_id):
        lease = self.claim(run_id)
        reply = admission.admit(lease, [AGENT], None, self.cap, priced=[AGENT.name])
        if reply.agent is None:
            reason = Reason.DAILY_CAP if reply.spent else Reason.AGENT_BUSY
            lease.run.move(Status.BLOCKED, Wait(reason=reason, until=4e9))
            lease.release()
            return
        attempt = Attempt(number=1, started_at=0, commit=None, agent=AGENT)
        lease.journal["s"] = Step(name="s", role="r", kind=StepKind.AGENT, position=0, attempts=[attempt])
        lease.save()
        self.calling[run_id] = lease

    def kill(self, run_id):
        self.runs.abandon(run_id, self.calling[run_id].token)
        self.calling[run_id] = self.claim(run_id)
        self.calling[run_id].save()

    def finish(self, run_id, cost):
        lease = self.calling.pop(run_id)
        lease.journal["s"].attempts[-1].ending = Ending(cause=Cause.FINISHED)
        lease.run.spending.usage += Usage(calls=1, cost_usd=cost)
        admission.report(lease, AGENT, worked=True, over=True, cost=cost, finished=True)
        lease.run.move(Status.COMPLETED)
        lease.release()

    def cancel(self, run_id):
        lease = self.claim(run_id)
        lease.run.move(Status.CANCELLED)
        lease.release()


@pytest.fixture
def redis(new_node):
    home = new_node().home
    with embedded.using(home):
        connection = Connection(home.redis_url)
        connection.command("CONFIG SET", "appendonly", "no")
        yield connection


def test_in_any_order_one_call_passes_the_cap_and_no_run_is_left_waiting(redis):
    for seed in range(40):
        redis.command("FLUSHALL")
        chance = random.Random(seed)
        day, most_at_once = Day(redis, chance.choice([1, 3, 8, 30]), runs=16), 0
        day.fetch_messages()
        while day.queued or day.calling:
            if day.queued and (not day.calling or chance.random() < 0.8):
                act = day.cancel if chance.random() < 0.1 else day.ask
                act(day.queued.pop(chance.randrange(len(day.queued))))
            elif chance.random() < 0.3:
                day.kill(chance.choice([*day.calling]))
            else:
                day.finish(chance.choice([*day.calling]), chance.uniform(0.5, 1))
            day.fetch_messages()
            most_at_once = max(most_at_once, len(day.calling))
        assert admission.spent_today(redis)[1] <= day.cap + 1, seed
        assert not waiting(day.runs.many(day.ids)), seed
        assert most_at_once > 1 or day.cap < 8, seed
        assert not redis.command("KEYS", "*reservations") + redis.command("KEYS", "*woken_for"), seed


def test_the_call_of_a_lost_node_holds_nobody_up_after_its_time_limit(redis):
    day = Day(redis, cap=1, runs=2, seconds=-1)
    day.ask("0")
    day.ask("1")
    assert [*day.calling] == ["0"]
    day.runs.abandon("0", day.calling["0"].token)
    day.claim("0").release()
    day.ask("1")
    assert [*day.calling] == ["0", "1"]
