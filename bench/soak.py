"""Keeps one stack at work for an hour, and fails unless its memory, open files, Redis and disk level off.

Runs of five kinds follow each other, with `keep-runs = "2m"`, while a viewer reads the dashboard.
"""

import argparse
import re
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from statistics import mean

import psutil

from bench.speed.rig import DONE, rigged
from superloop.services.state import SERVICES
from tests.harness.family import ACCEPT, WHICH_PART, part
from tests.harness.script import say
from tests.harness.web import Web

SECONDS_BETWEEN_RUNS = 4
PERIODS = 6
HOUR, MOST_GROWTH = 60, 0.03
"""That is over the last two periods of an hour. A shorter soak is allowed less in proportion."""
BY_PACE = ("Redis, keys", "Disk, MB")
"""These hold the runs of the last two minutes, so they are judged for each run of the period."""


def kinds(rig, node):
    node.cli("workflow", "new", own := rig.folder / "own.py")
    roles = f"""
        case $SUPERLOOP_STEP in compare*) {say({"why": "", "best": 1})}; exit;; esac
        [ $SUPERLOOP_ROLE = planner ] && {say({"parts": [part("done"), part("b")]})} && exit
        [ $SUPERLOOP_ROLE = reviewer ] && {ACCEPT} && exit
        prompt=/dev/stdin; {WHICH_PART} seq 200 >&2; [ $SUPERLOOP_ATTEMPT = 1 ] || touch ${{part:-done}}
    """
    shared = {"agent": rig.agent(roles), "check": DONE, "autonomous": True}
    return [
        shared | own
        for own in (
            {"share_start": False},
            {"sandbox": True},
            {"workflow": "plan"},
            {"workflow": own},
            {"best_of": 2},
        )
    ]


def family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children()]


def anonymous_megabytes(processes):
    """Leaves out mapped files, whose share of PSS rises whenever another Python on the machine ends."""
    total = 0
    for process in processes:
        with suppress(OSError):
            rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
            total += sum(map(int, re.findall(r"Pss_Anon: +(\d+) kB", rollup)))
    return total * 1024 / 1e6


def sample(node):
    processes, files = node.processes("service"), 0
    for process in processes:
        with suppress(psutil.Error):
            files += process.num_fds()
    disk = subprocess.run(["/usr/bin/du", "-sk", node.home.path], capture_output=True).stdout.split()[0]
    redis = node.engine.redis
    return {
        "Memory of the services, MB": anonymous_megabytes(processes),
        **{f"Of that, {name}": anonymous_megabytes(family(node.pid(name))) for name in SERVICES},
        "Their open files": files,
        "Redis, MB": redis.command("INFO", "memory")["used_memory"] / 1e6,
        "Redis, keys": redis.command("DBSIZE"),
        "Disk, MB": int(disk) / 1000,
    }


def soak(rig, seconds):
    node = rig.node('keep-runs = "2m"')
    web, began, samples, count = Web(node), time.monotonic(), [[] for _ in range(PERIODS)], 0
    for options in cycle(kinds(rig, node)):
        due, count = time.monotonic() + SECONDS_BETWEEN_RUNS, count + 1
        with web.events():
            run = node.run(rig.repo, **options)
        assert run.result.evidence == "checked", node.log(run)
        for page in ("/", "/runs", f"/runs/{run.id}", f"/runs/{run.id}/diff"):
            web.get(page)
        rig.repo.git("branch", "-D", run.work.branch)
        rig.repo.git("prune")  # or the target would grow, and each workspace's copy of it
        time.sleep(max(0, due - time.monotonic()))
        if (period := int(PERIODS * (time.monotonic() - began) / seconds)) >= PERIODS:
            break
        samples[period].append(sample(node))
        if len(samples[period]) % 25 == 1:
            print(
                f"After {count} runs:", *(f"{each:.1f}" for each in samples[period][-1].values()), flush=True
            )
    means = {key: [mean(each[key] for each in period) for period in samples] for key in samples[0][0]}
    return [*map(len, samples)], means


def is_level(key, values, counts, minutes):
    if key in BY_PACE:
        values = [value / count for value, count in zip(values, counts, strict=True)]
    return values[-1] <= (1 + MOST_GROWTH * minutes / HOUR) * values[-3]


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=HOUR)
    minutes = parser.parse_args().minutes
    with rigged() as rig:
        counts, means = soak(rig, 60 * minutes)
    print(f"The means of {PERIODS} periods, which had {', '.join(map(str, counts))} runs:")
    level = {key: is_level(key, values, counts, minutes) for key, values in means.items()}
    for key, values in means.items():
        print(
            f"| {key} | {', '.join(f'{each:.1f}' for each in values)} | {'Yes' if level[key] else '**No**'} |"
        )
    return not all(level.values())


if __name__ == "__main__":
    sys.exit(main())
