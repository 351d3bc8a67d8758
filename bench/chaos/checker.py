"""Judges by the agents' ledger, the repositories and the process table.

Of superloop it takes only its claim of how each run ended, which is what is on trial.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import chain
from pathlib import Path

import psutil

from bench.chaos import agent
from bench.chaos.stories import ISSUE, MERGED
from bench.chaos.world import ending_of
from tests.harness.repo import Repo


def violations(world):
    routes = {}
    for run in world.runs:
        ledgers = {each: agent.read(world.ledger, each) for each in [run.id, *world.family(run)]}
        entries, found = ledgers[run.id], [*_wrong_ending(world, run, ledgers[run.id]), *_doubled(world, run)]
        for each in ledgers.values():
            found += [*shared(each), *repeated(run.story, each)]
        if run.ended == "COMPLETED":
            found += _false_completion(run, entries, [*chain(*ledgers.values())])
        if run.ended == run.story.ends:
            route = [*dict.fromkeys(call["step"] for call in calls(entries))]
            first, usual = routes.setdefault(run.story, (run.id, route))
            found += [f"route: its steps were {route}, but those of {first} were {usual}"] * (route != usual)
        yield from (f"{run.story.name} {run.id}: {violation}" for violation in found)
    on_main = Repo.at(world.mainline.path).git("rev-list", "main")
    yield from (f"lost commit: main lacks {each}" for each in world.mainline.pushed if each not in on_main)


def _doubled(world, run):
    if len(family := world.family(run)) > run.story.runs:
        yield f"doubled run: its agents were called by {family}"
    if run.story is ISSUE:
        if len(pulls := world.tracker.pulls_for(run.number)) != 1 and (pulls or run.is_over):
            yield f"doubled pull request: it has {len(pulls)}"
        if len(comments := world.tracker.forge.comments(world.tracker.issues[run.number])) > 1:
            yield f"doubled comment: it has {len(comments)}"
    if run.story is MERGED and run.is_over:
        main = Repo.at(world.mainline.path)
        if f"note-{run.number}" not in main.files("main"):
            yield "lost commit: its merge succeeded, and main lacks its work"
        elif len(commits := main.git("rev-list", f"--grep={run.id}", "main").split()) != 1:
            yield f"doubled merge: main has {len(commits)} commits for it"


def calls(entries, what="started"):
    return [entry for entry in entries if entry["what"] == what]


def shared(entries):
    for call in calls(entries):
        if not call["alone"]:
            yield f"shared workspace: {_named(call)} found an earlier agent in {call['workspace']}"


def repeated(story, entries):
    """A step is known to have finished once anything that comes after it has begun.

    A worker that thaws may still start the attempt that it was about to, on a node that the run has left.
    That is no new attempt: the one that finished the step has a higher number.
    """
    made = Counter((call["step"].partition(" ")[0], call["attempt"]) for call in calls(entries))
    yield from (
        f"repeat: {step}, attempt {n}, ran {times} times" for (step, n), times in made.items() if times > 1
    )
    highest, latest = {}, None
    for entry in entries:
        if entry["what"] == "ended" or (
            entry["what"] == "passed" and story.workflow == "task" and story.runs == 1
        ):
            latest = f"the run had {entry['what']}"
        elif entry["what"] == "started" and entry["attempt"] > highest.get(step := entry["step"], 0):
            if step not in highest:
                latest = step
            elif latest != step:
                yield f"repeat: {_named(entry)} began after {latest}"
            highest[step] = entry["attempt"]


def left_running(folder):
    """Agents, checks and all that they start work inside a workspace; a node's services, inside its home."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(folder):
                yield f"process left: {process.pid} {' '.join(process.cmdline())}, in {process.cwd()}"


def _wrong_ending(world, run, entries):
    if run.ended == "lost":
        yield "lost: superloop has no record of it"
        return
    if not run.id:
        yield "stuck: it was never started"
        return
    now = world.engine.runs.get(run.id)
    if not run.is_over:
        yield f"stuck: it is {ending_of(now)} at {now.job.step}"
    elif run.ended != run.story.ends:
        yield f"wrong ending: {run.ended}, not {run.story.ends}. {calls(entries, 'ended')[0]['detail']}"
    elif ending_of(now) != run.ended:
        yield f"wrong ending: it was {run.ended}, and is now {ending_of(now)}"


def _false_completion(run, entries, of_the_family):
    with tempfile.TemporaryDirectory() as folder:

        def output(*words):
            done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
            return None if done.returncode else done.stdout.strip()

        if output("git", "clone", "--branch", f"superloop/{run.id}", run.repository, ".") is None:
            yield "false completion: it has no branch"
            return
        left = [each["files"] for each in calls(of_the_family, "left")]
        if run.story.workflow in ("task", "review") and agent.digest(folder) not in left:
            yield "other work: no agent left the files of its branch"
        if run.story.tests is not None and output(sys.executable, "-m", "unittest", *run.story.tests) is None:
            yield "false completion: the tests fail on its branch"
        elif output("git", "rev-parse", "HEAD^{tree}") not in [
            check["tree"] for check in calls(entries, "passed")
        ]:
            yield "false completion: its check never passed on the files of its branch"


def _named(call):
    return f"{call['step']}, attempt {call['attempt']},"
