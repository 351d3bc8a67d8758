"""The agent and the check of every run. Each writes what it does to a ledger that superloop never sees.

    python -I -S agent.py LEDGER STORY NUMBER (agent DEMO_FOLDER | check ARGUMENT...)

NUMBER is that of the submission. A watch's runs share their commands, so there the goal has it.
The answers are those of the demo's agents. This file imports nothing of superloop.
"""

import fcntl
import hashlib
import io
import json
import os
import random
import re
import runpy
import subprocess
import sys
import time
from pathlib import Path

SHOP = Path("shop.py")
MENDS = {"sum(price for": "sum(price * quantity for", "cents - percent": "cents * (100 - percent) // 100"}
LONGEST_PAUSE = 0.7
DEMOS = ("review", "spec", "diagnose", "plan")
LIE_AT_FIRST = ("task", "sandboxed", "best-of")


def note(ledger, run, what, **facts):
    entry = {"what": what, "at": time.time(), "pid": os.getpid(), **facts}
    with open(f"{ledger}/{run}.jsonl", "ab", buffering=0) as file:  # one write, so a kill cannot tear it
        file.write(json.dumps(entry).encode() + b"\n")


def read(ledger, run):
    file = Path(ledger, f"{run}.jsonl")
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def occupy(lock):
    """False if an earlier agent, or anything that it started, is still in this workspace."""
    # A process that has been killed runs no more code, but may need a moment to drop its files.
    for _ in range(10):
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.01)
        else:
            return True
    return False


def digest(folder):
    """Covers the files at the top of a checkout, which are all that the agents of a `task` write."""
    files = sorted(each for each in Path(folder).iterdir() if each.is_file() and each.name != ".git")
    return hashlib.sha256(repr([(each.name, each.read_bytes()) for each in files]).encode()).hexdigest()


def write_whole():
    """A script cannot mend a file that it was killed halfway through writing, as a model would."""

    def write_text(path, text):
        (draft := Path("__pycache__/draft.pyc")).parent.mkdir(exist_ok=True)
        draft.write_bytes(text.encode())
        draft.replace(path)

    Path.write_text = write_text


def was_refuted(entries):
    """Whether a check has failed since an agent said that it was done."""
    kinds = [entry["what"] for entry in entries]
    return "answered" in kinds and "failed" in kinds[kinds.index("answered") :]


def agent(ledger, story, number, run, demo):
    step, attempt, prompt = (
        os.environ["SUPERLOOP_STEP"],
        int(os.environ["SUPERLOOP_ATTEMPT"]),
        sys.stdin.read(),
    )
    if number == "-":
        if not (found := re.search(r"Write note (\d+)", prompt)):
            sys.exit("The prompt was cut short.")
        number = found[1]
    if story in LIE_AT_FIRST and step == "work":
        step += " (for real)" if was_refuted(read(ledger, run)) else " (a false claim)"
    call = {"step": step, "attempt": attempt, "workspace": os.getcwd()}
    lock = os.open(f"{ledger}/{hashlib.sha256(os.getcwdb()).hexdigest()}.lock", os.O_CREAT | os.O_RDWR)
    note(ledger, f"submission-{number}", "called", id=run)
    note(ledger, run, "started", **call, alone=occupy(lock))
    # As a dev server would be: left running, in a session of its own.
    subprocess.Popen(["sleep", "86400"], pass_fds=[lock], start_new_session=True)

    pauses = random.Random(f"{story} {step} {attempt}")
    time.sleep(pauses.uniform(0, LONGEST_PAUSE))
    write_whole()
    if story in DEMOS:
        sys.stdin = io.StringIO(prompt)
        runpy.run_path(f"{demo}/{story}.py", run_name="__main__")
    elif step.startswith("compare"):
        print(json.dumps({"why": "It is the first.", "best": 1}))
    elif os.environ["SUPERLOOP_ROLE"] == "reviewer":
        print(json.dumps({"score": 10, "issues": [], "suggestions": []}))
    else:
        for old, new in MENDS.items() if step.endswith("(for real)") else ():
            SHOP.write_text(SHOP.read_text().replace(old, new))
        if not story.startswith("lying"):
            Path(f"note-{number}").write_text(f"{run} {attempt}\n")
        print("All done. Every test passes.")
    note(ledger, run, "left", files=digest("."))
    time.sleep(pauses.uniform(0, LONGEST_PAUSE))
    sys.stdout.flush()
    note(ledger, run, "answered", **call)


def check(ledger, story, number, run, *arguments):
    tree = subprocess.check_output(["git", "rev-parse", "HEAD^{tree}"], text=True).strip()
    if story in ("merged", "issue"):
        time.sleep(LONGEST_PAUSE)
        code = int(not any(Path().glob(f"note-{number.replace('-', '*')}")))
    else:
        code = subprocess.call([sys.executable, "-S", "-B", "-m", "unittest", "-q", *arguments])
    if code >= 0:
        note(ledger, run, "failed" if code else "passed", tree=tree)
    sys.exit(code)


if __name__ == "__main__":
    ledger, story, number, part, *rest = sys.argv[1:]
    {"agent": agent, "check": check}[part](ledger, story, number, os.environ["SUPERLOOP_RUN"], *rest)
