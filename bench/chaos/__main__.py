"""Deals out faults while runs are under way, lets the runs end, and has the checker judge them.

The seed fixes the order of the faults, their nodes, gaps and lengths, and the runs.
Which process is at work at that moment is up to the machine, so no two rounds are quite the same.
"""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from random import Random

from bench.chaos import agent, checker
from bench.chaos.faults import DECK, RARE
from bench.chaos.stories import STORIES
from bench.chaos.world import built
from superloop.model.errors import Unreachable

MEAN_GAP_SECONDS = 1.2
RARE_SECONDS = 3


def dealt(random, only):
    deck = [fault for fault in Counter(DECK).elements() if not only or fault.__name__ in only]
    return chain.from_iterable(random.sample(deck, len(deck)) for _ in count())


def attend(world, *, submit):
    time.sleep(0.1)
    world.mend(time.monotonic())
    world.look()
    if submit:
        world.top_up()


def inflict(world, fault, random):
    """Waits until there is something to hit, so that only faults that land are counted."""
    patience, due = (
        time.monotonic() + (RARE_SECONDS if fault in RARE else world.patience),
        time.monotonic() + random.expovariate(1 / MEAN_GAP_SECONDS),
    )
    nodes = random.sample(world.nodes, len(world.nodes))
    while time.monotonic() < patience:
        for node in nodes if time.monotonic() >= due else ():
            with suppress(Unreachable):
                if hit := fault(world, node, random):
                    return hit
        attend(world, submit=True)
    return None


def storm(world, seed, faults, only):
    landed, random, last = Counter(), Random(seed), time.monotonic()
    with (world.folder / "faults.log").open("w", buffering=1) as log:
        for fault in dealt(random, only):
            if landed.total() == faults or time.monotonic() > last + world.patience:
                break
            name = fault.__name__.replace("_", " ")
            world.is_closing = faults - landed.total() < sum(DECK.values())
            if not (hit := inflict(world, fault, Random(random.random()))):
                continue
            landed[name], last = landed[name] + 1, time.monotonic()
            print(f"{time.time():.3f} {landed.total()} {name}: {hit}", file=log)
            if landed.total() % 50 == 0:
                print(f"{landed.total()} faults, {len(world.runs)} runs", file=sys.stderr)
    return landed


def settle(world):
    seen, since = None, time.monotonic()
    while (world.open_runs or world.frozen_until) and time.monotonic() < since + world.patience:
        attend(world, submit=False)
        if (now := [_progress(world, run) for run in world.open_runs]) != seen:
            seen, since = now, time.monotonic()


def _progress(world, run):
    """A merge's checks do not count, since one that never lands would run them for ever."""
    return run.ended or sum(len(agent.read(world.ledger, each)) for each in {run.id, *world.family(run)})


def leftovers(folders):
    """A worker that has just thawed or started needs a moment to learn what it must end."""
    deadline = time.monotonic() + 30
    while (left := [*chain(*map(checker.left_running, folders))]) and time.monotonic() < deadline:
        time.sleep(0.1)
    return left


def _has_moved(world, run_id):
    return len({call["workspace"] for call in checker.calls(agent.read(world.ledger, run_id))}) > 1


def figures(world, landed):
    ledgers = [agent.read(world.ledger, each) for run in world.runs for each in world.family(run)]
    started = [checker.calls(entries) for entries in ledgers]
    answered = [checker.calls(entries, "answered") for entries in ledgers]
    moved = sum(any(_has_moved(world, each) for each in world.family(run)) for run in world.runs)
    cut_off = sum(map(len, started)) - sum(map(len, answered))
    endings = Counter(f"{run.story.name} {run.ended}" for run in world.runs)
    yield f"{landed.total()} faults: " + ", ".join(f"{n} {name}" for name, n in sorted(landed.items()))
    yield f"{len(world.runs)} runs: " + ", ".join(f"{n} {ending}" for ending, n in sorted(endings.items()))
    yield f"{sum(map(len, started))} agent calls, of which {cut_off} were cut off"
    yield f"{moved} runs changed node; {len(world.continued)} were continued after crash_loop"


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=500)
    parser.add_argument(
        "--only", nargs="*", default=[], help="Names of faults and of stories, to narrow either."
    )
    parser.add_argument(
        "--patience", type=int, default=90, help="The seconds after which stillness is a fault."
    )
    parser.add_argument("--discard", action="store_true", help="Keep no files, even of a violation.")
    options, began = parser.parse_args(), time.monotonic()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the nodes are still cleared away
    folder = Path(tempfile.mkdtemp(prefix="chaos-")).resolve()
    print(f"Seed {options.seed}, in {folder}", file=sys.stderr)
    stories = [story for story in STORIES if story.name in options.only] or STORIES
    only = {fault.__name__ for fault in DECK} & {*options.only}
    with built(folder, Random(options.seed), stories, options.patience) as world:
        landed = storm(world, options.seed, options.faults, only)
        settle(world)
        found = leftovers([node.home.path / "work" for node in world.nodes])
        world.stop()
        found += [*checker.violations(world), *leftovers([node.folder for node in world.nodes])]
    if landed.total() < options.faults:
        found.append(f"idle: for {world.patience} s there was nothing for the next fault to hit")
    print(*figures(world, landed), *(f"VIOLATION {violation}" for violation in found), sep="\n")
    print(f"{len(found)} violations in {time.monotonic() - began:.0f} s")
    if found and not options.discard:
        sys.exit(f"The ledger, the faults and the nodes' logs are kept in {folder}.")
    shutil.rmtree(folder)
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
