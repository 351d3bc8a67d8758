"""What is done to the nodes. Each fault returns what it hit, or None if it found nothing to hit."""

import base64
import json
import time
from contextlib import suppress

import psutil

from bench.chaos.stories import ISSUE
from bench.chaos.team import STALL_SECONDS
from bench.chaos.world import LEASE_SECONDS
from superloop.process.sweep import sweep


def kill_agent(world, node, random):
    return _kill(random, _running(node, lambda words: "agent" in words and not _supervises(words)))


def kill_supervisor(world, node, random):
    return _kill(random, _running(node, _supervises))


def kill_pool_process(world, node, random):
    return _kill(random, _busy(node))


def kill_worker(world, node, random):
    return _kill(random, _service(node, "worker"))


def kill_worker_and_supervisors(world, node, random):
    """Their agents are left with nobody to end them."""
    if not (supervisors := _running(node, _supervises)):
        return None
    return _signal([*_whole_worker(node), *supervisors], "suspend", "kill")


def kill_beat(world, node, random):
    return _kill(random, _service(node, "beat"))


def kill_redis(world, node, random):
    world.down_until[world.host] = time.monotonic() + random.uniform(0, 1.5 * LEASE_SECONDS)
    return _kill(random, world.host.processes("redis"))


def kill_node(world, node, random):
    if not node.files.stack():
        return None
    world.down_until[node] = time.monotonic() + random.uniform(0, 3 * LEASE_SECONDS)
    hit = _signal(node.processes(), "suspend")  # so that none sees another die
    sweep(f"{node.home.node}/")
    return hit


def freeze_pool_process(world, node, random):
    """Its successor is on the same node, and shares its files."""
    return _freeze(world, random, _one(random, _busy(node)))


def freeze_worker(world, node, random):
    """Its runs move to the other node, or wait for it."""
    return _freeze(world, random, _whole_worker(node) if _busy(node) else [])


def drop_message(world, node, random):
    """Every copy of it goes, and only one that a job could still claim its run with is picked."""
    for lane, message in _one(random, [each for each in _waiting(world) if _is_current(world, each[1])]):
        if world.engine.redis.command("LREM", lane, 0, message):
            return _about(message)
    return None


def duplicate_message(world, node, random):
    """One copy is next in line, and one is last, so it is often stale when it arrives."""
    for lane, message in _one(random, _waiting(world)):
        world.engine.redis.commands([("RPUSH", lane, message), ("LPUSH", lane, message)])
        return _about(message)
    return None


def kill_web(world, node, random):
    return _kill(random, _service(node, "web"))


def kill_merge(world, node, random):
    return _kill(random, _running(node, lambda words: "superloop.tasks.operation" in words, "service"))


def stall_remote(world, node, random):
    if not any(run.story is ISSUE for run in world.open_runs):
        return None
    seconds = random.uniform(0.5, 3) * STALL_SECONDS
    world.tracker.stalled_until = time.monotonic() + seconds
    return f"for {seconds:.1f} s"


def lose_reply(world, node, random):
    """The forge carries its next write out, and does not answer."""
    if world.tracker.replies_to_lose or not any(run.story is ISSUE for run in world.open_runs):
        return None
    world.tracker.replies_to_lose = 1
    return "the next"


def step_clock(world, node, random):
    world.set_clock(offset := random.choice([-3600, -60, 0, 60, 3600]) + random.randint(-9, 9))
    if abs(world.engine.redis.now() - time.time() - offset) > 2:
        raise SystemExit("libfaketime has not stepped the clock of this Redis.")
    return f"to {offset:+d} s"


RARE = {kill_merge, stall_remote, lose_reply}
"""What these hit is not always there, so they are not waited for."""
DECK = {
    kill_agent: 3,
    kill_supervisor: 3,
    kill_pool_process: 3,
    kill_worker: 1,
    kill_worker_and_supervisors: 1,
    kill_beat: 1,
    kill_redis: 1,
    kill_node: 1,
    freeze_pool_process: 2,
    freeze_worker: 2,
    drop_message: 3,
    duplicate_message: 3,
    kill_web: 1,
    kill_merge: 2,
    stall_remote: 1,
    lose_reply: 2,
    step_clock: 1,
}
"""With how many of each. It is shuffled and dealt out whole, so even a short round has most kinds."""


def _supervises(words):
    return any(word.endswith("/supervisor.py") for word in words)


def _running(node, wanted, mark="run/"):
    found = []
    for process in node.processes(mark):
        with suppress(psutil.Error):
            found += [process] if wanted(process.cmdline()) else []
    return found


def _service(node, name):
    with suppress(psutil.Error, KeyError):
        return [psutil.Process(stack.pids[name])] if (stack := node.files.stack()) else []
    return []


def _whole_worker(node):
    with suppress(psutil.Error):
        return [process for worker in _service(node, "worker") for process in (worker, *worker.children())]
    return []


def _busy(node):
    """The pool processes that are at some point of a job, any point."""
    found = []
    for process in _whole_worker(node)[1:]:
        with suppress(psutil.Error):
            found += [process] if any("/fence/" in file.path for file in process.open_files()) else []
    return found


def _waiting(world):
    redis = world.engine.redis
    lanes = sorted(redis.command("SMEMBERS", "superloop:lanes"))
    return [(lane, message) for lane in lanes for message in redis.command("LRANGE", lane, 0, -1)]


def _is_current(world, message):
    (run_id, ticket), *_ = json.loads(base64.b64decode(json.loads(message)["body"]))
    return world.engine.runs.ticket(run_id) == ticket


def _about(message):
    return json.loads(message)["headers"]["argsrepr"]


def _one(random, candidates):
    return [random.choice(candidates)] if candidates else []


def _kill(random, candidates):
    return _signal(_one(random, candidates), "kill")


def _freeze(world, random, processes):
    if any(process in world.frozen_until for process in processes):
        return None
    until = time.monotonic() + random.uniform(0.5, 4) * LEASE_SECONDS
    world.frozen_until |= dict.fromkeys(processes, until)
    return _signal(processes, "suspend")


def _signal(processes, *actions):
    hit = set()
    for action in actions:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                getattr(process, action)()
                hit.add(process.pid)
    return " ".join(map(str, sorted(hit))) or None
