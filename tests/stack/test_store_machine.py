"""The store, on real Redis, against a model: any order of operations, by holders both current and stale."""

import json
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from superloop.model.agent import Agent, Pause, Usage
from superloop.model.batch import Batch
from superloop.model.errors import BadInput
from superloop.model.run import Run
from superloop.model.status import Reason, Status, Stop
from superloop.model.wait import Wait
from superloop.services import embedded
from superloop.store import admission
from superloop.store.codec import encode
from superloop.store.connection import PREFIX, Connection
from superloop.store.lease import Lease, Stale
from superloop.store.runs import Runs
from superloop.store.scanner import Scanner
from tests.harness.stored import new_run

AGENT, BATCH, DAILY_CALLS = Agent(name="a", kind="claude", max_parallel=1), "batch", 8
FOREVER, PAST, FUTURE = 3600, 1.0, 4e9
# How a job may leave its run, and where the run then is.
EXITS = {
    "queued": (Status.IN_PROGRESS, None, None),
    "due": (Status.INTERRUPTED, Reason.INTERRUPTED, PAST),
    "waiting": (Status.BLOCKED, Reason.AGENT_BUSY, FUTURE),
    "needing": (Status.PENDING, Reason.NEEDS, None),
    "resting": (Status.BLOCKED, Reason.PAUSED, None),
    "ended": (Status.COMPLETED, None, None),
}
# In one round trip, because it is read after every step.
EVERYTHING = """
local P, runs = ARGV[1], {}
local function members(index, most) return redis.call('ZRANGEBYSCORE', P .. index, '-inf', most or '+inf') end
for n, id in ipairs(members('runs')) do
  runs[n] = {id, unpack(redis.call('HMGET', P .. 'run:' .. id, 'run', 'token', 'stop'))}
end
return cjson.encode({
  runs = runs, unsent = members('unsent'), queued = members('queued:' .. ARGV[2]), leases = members('leases'),
  due = members('due', redis.call('TIME')[1] + 1), busy = redis.call('SMEMBERS', P .. 'batch:batch:busy'),
  calls = redis.call('HGET', P .. 'batch:batch', 'calls'),
})
"""
picks = st.integers(0, 11)


@dataclass
class Expected:
    stored: Run
    place: str
    token: int = 0
    holder: Lease | None = None
    stop: Stop | None = None
    is_woken: bool = False
    calls: int = 0

    def wake(self):
        self.is_woken = self.place in ("held", "abandoned")
        self.place = "unsent" if self.place in ("waiting", "needing") else self.place
        return self.is_woken or self.place == "unsent"


class Store(RuleBasedStateMachine):
    def __init__(self, redis):
        super().__init__()
        redis.command("FLUSHALL")
        self.redis, self.runs, self.watch = redis, Runs(redis, FOREVER), Scanner(redis, FOREVER)
        self.model, self.stale = {}, []
        self.caller = self.pause = self.probe = None
        self.in_line = set()

    def pick(self, number, *places):
        found = [run for run in self.model.values() if not places or run.place in places]
        return found[number % len(found)]

    def has(*places):
        return precondition(lambda self: any(run.place in places for run in self.model.values()))

    @initialize(max_calls=st.sampled_from([9, 2, 4]))
    def submit(self, max_calls):
        self.batch = Batch(id=BATCH, digest="d", max_calls=max_calls)
        first, second, alone = new_run("1", BATCH), new_run("2", BATCH, needs=["1"]), new_run("3")
        assert self.runs.create([first, second], self.batch)
        assert self.runs.create([alone])
        self.model = {
            run.id: Expected(run, "needing" if run.needs else "unsent") for run in (first, second, alone)
        }

    def teardown(self):
        if self.model:
            self.a_batch_is_stored_whole_or_not_at_all()
            self.every_run_is_as_its_holder_left_it_and_where_it_will_be_looked_for()

    def a_batch_is_stored_whole_or_not_at_all(self):
        twin = Batch(id="twin", digest="d")
        assert not self.runs.create([new_run("4", "twin"), new_run("3", "twin")], twin, again=True)
        if any(run.stored.batch and run.place != "ended" for run in self.model.values()):
            with pytest.raises(BadInput, match="has not finished"):
                self.runs.create([new_run("4", "twin")], twin)

    @has("unsent")
    @rule()
    def dispatch(self):
        unsent = [run for run in self.model.values() if run.place == "unsent"]
        assert [(m.run.id, m.ticket) for m in self.watch.unsent()] == [(r.stored.id, r.token) for r in unsent]
        for run in unsent:
            run.place = "queued"

    @rule(number=picks, age=st.sampled_from([0, 0, 0, 1, 2]))
    def claim(self, number, age):
        run = self.pick(number)
        lease = self.runs.claim(run.stored.id, run.token - age)
        assert bool(lease) == (age == 0 and run.place != "held")
        if lease:
            assert (lease.token, lease.run, lease.stop) == (run.token + 1, run.stored, run.stop)
            self.stale += [run.holder] if run.holder else []
            run.token, run.holder, run.place, run.is_woken = lease.token, lease, "held", False

    @has("held")
    @rule(number=picks)
    def abandon(self, number):
        run = self.pick(number, "held")
        self.runs.abandon(run.stored.id, run.token)
        run.place = "abandoned"
        assert {found.run_id for found in self.watch.expired()} == self.at("abandoned")

    @has("held", "abandoned")
    @rule(number=picks)
    def save(self, number):
        """A lease that has run out still holds until somebody else claims."""
        run = self.pick(number, "held", "abandoned")
        run.holder.run.notes_heard += 1
        run.holder.save()
        assert run.holder.stop == run.stop
        self.written(run, "held")

    @has("held", "abandoned")
    @rule(number=picks, place=st.sampled_from([*EXITS]), obeys=st.booleans())
    def release(self, number, place, obeys):
        self.leave(self.pick(number, "held", "abandoned"), place, obeys)

    def leave(self, run, place, obeys):
        lease, before = run.holder, run.stored
        place = "ended" if before.status.final else place
        lease.run.status, reason, until = EXITS[place]
        lease.run.wait = reason and Wait(reason=reason, until=until)
        message = lease.release(lease.stop if obeys else None)
        assert (message and message.ticket) == (run.token + 1 if place == "queued" else None)
        if place == "ended" or (obeys and lease.stop == run.stop):
            run.stop = None
        self.written(run, "due" if run.stop and place != "queued" else place)
        run.token, run.holder, self.stale = run.token + 1, None, [*self.stale, lease]
        if run.is_woken:
            run.wake()
        if before.id == "1" and (place == "ended" or before.at_rest != lease.run.at_rest):
            self.model["2"].wake()

    def written(self, run, place):
        run.stored = run.holder.run.model_copy(deep=True)
        run.place, run.calls = place, run.stored.spending.usage.calls

    @precondition(lambda self: self.stale)
    @rule(number=picks)
    def a_stale_holder_changes_nothing(self, number):
        lease = self.stale[number % len(self.stale)]
        lease.run.notes_heard += 100
        self.runs.abandon(lease.run.id, lease.token)
        for write in (
            *(lease.save, lease.renew, lease.release, lease.lock_folder),
            lambda: admission.admit(lease, [AGENT], None, None),
            lambda: admission.report(lease, AGENT, worked=True, over=True),
        ):
            with pytest.raises(Stale):
                write()

    @rule(number=picks, stop=st.sampled_from(Stop))
    def request_stop(self, number, stop):
        run = self.pick(number)
        self.runs.request_stop(run.stored.id, stop)
        if not run.stored.status.final:
            run.stop = Stop.CANCEL if run.stop is Stop.CANCEL else stop

    def is_others(self, lease, run):
        return lease is not None and lease is not run.holder and lease not in self.stale

    @rule(order=st.permutations(range(3)), parks=st.booleans())
    def all_want_the_agent(self, order, parks):
        for number in order:
            if (run := self.pick(number)).place != "held":
                self.claim(number, age=0)
            if run.holder is not self.caller:
                self.take_turn(run)
            if parks and run.holder is not self.caller:
                self.leave(run, "waiting", obeys=True)

    def take_turn(self, run):
        turn = admission.admit(run.holder, [AGENT], DAILY_CALLS, None)
        if self.spent() >= DAILY_CALLS:
            assert turn.spent == "daily"
        elif run.stored.batch and self.spent(BATCH) >= self.batch.max_calls:
            assert turn.spent == "batch"
        elif (paused := self.pause == FUTURE or self.is_others(self.probe, run)) or self.is_others(
            self.caller, run
        ):
            assert (turn.agent, turn.spent, bool(turn.pauses)) == (None, None, paused)
            self.in_line.add(run.stored.id)
        else:
            assert turn.agent == 0
            run.holder.run.spending.usage += Usage(calls=1)
            run.calls += 1
            self.caller, self.probe = run.holder, run.holder if self.pause else None
            self.in_line.discard(run.stored.id)

    @precondition(lambda self: self.caller and self.caller not in self.stale)
    @rule(limited=st.sampled_from([None, PAST, PAST, FUTURE]))
    def end_turn(self, limited):
        pause = limited and Pause(agent="a", reason=Reason.USAGE_LIMIT, detail="", until=limited)
        admission.report(self.caller, AGENT, worked=not limited, over=True, pause=pause)
        # A probe that worked wakes all who wait; a free place, the first who still does.
        for run_id in [] if limited else sorted(self.in_line):
            self.in_line.remove(run_id)
            run = self.model[run_id]
            if run.place in ("held", "abandoned", "waiting", "needing") and run.wake() and not self.probe:
                break
        self.caller, self.probe, self.pause = None, None, limited

    @precondition(lambda self: self.pause)
    @rule()
    def expire_pauses(self):
        admission.expire_pauses(self.redis, [AGENT], "n")
        self.pause = PAST

    def spent(self, batch=None):
        return sum(run.calls for run in self.model.values() if batch in (None, run.stored.batch))

    def at(self, *places):
        return {run_id for run_id, run in self.model.items() if run.place in places}

    @invariant()
    def every_run_is_as_its_holder_left_it_and_where_it_will_be_looked_for(self):
        found = json.loads(self.redis.command("EVAL", EVERYTHING, 0, PREFIX, new_run("0").lane.key))
        assert found["runs"] == [
            [run_id, encode(run.stored), f"{run.token}", run.stop or False]
            for run_id, run in self.model.items()
        ]
        assert {*found["unsent"]} == self.at("unsent")
        assert {*found["queued"]} == self.at("queued")
        assert {*found["leases"]} == self.at("held", "abandoned")
        stopping, due = {run_id for run_id, run in self.model.items() if run.stop}, {*found["due"]}
        assert self.at("due") | (stopping & self.at("waiting", "needing", "resting")) <= due
        assert due <= self.at("due") | stopping
        assert {*found["busy"]} == {run_id for run_id in "12" if not self.model[run_id].stored.at_rest}
        assert float(found["calls"]) == self.spent(BATCH)


def test_the_store_does_what_its_model_does(new_node):
    home = new_node().home
    with embedded.using(home):
        redis = Connection(home.redis_url)
        redis.command("CONFIG SET", "appendonly", "no")
        limits = settings(max_examples=40, stateful_step_count=40, suppress_health_check=[*HealthCheck])
        run_state_machine_as_test(lambda: Store(redis), settings=limits)
