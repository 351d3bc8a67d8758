"""The agent and the check of every run. Each writes what it does to a ledger that superloop never sees.

    python -I -S agent.py LEDGER STORY (agent DEMO_FOLDER | check ARGUMENT...)

The answers are those of the demo's agents. This file imports nothing of superloop.
"""

import fcntl
import hashlib
import json
import os
import random
import runpy
import subprocess
import sys
import time
from pathlib import Path

SHOP = Path("shop.py")
MENDS = {"sum(price for": "sum(price * quantity for", "cents - percent": "cents * (100 - percent) // 100"}
LONGEST_PAUSE = 0.7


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


def write_whole(ledger):
    """A script cannot mend a file that it was killed halfway through writing, as a model would."""

    def write_text(path, text):
        draft = Path(ledger, f"{os.getpid()}.draft")
        draft.write_bytes(text.encode())
        draft.replace(path)

    Path.write_text = write_text


def was_refuted(entries):
    """Whether a check has failed since an agent said that it was done."""
    kinds = [entry["what"] for entry in entries]
    return "answered" in kinds and "failed" in kinds[kinds.index("answered") :]


def agent(ledger, story, run, demo):
    step, attempt = os.environ["SUPERLOOP_STEP"], int(os.environ["SUPERLOOP_ATTEMPT"])
    if story == "task":
        step += " (for real)" if was_refuted(read(ledger, run)) else " (a false claim)"
    call = {"step": step, "attempt": attempt, "workspace": os.getcwd()}
    lock = os.open(f"{ledger}/{hashlib.sha256(os.getcwdb()).hexdigest()}.lock", os.O_CREAT | os.O_RDWR)
    note(ledger, run, "started", **call, alone=occupy(lock))
    # As a dev server would be: left running, in a session of its own.
    subprocess.Popen(["sleep", "86400"], pass_fds=[lock], start_new_session=True)

    pauses = random.Random(f"{story} {step} {attempt}")
    time.sleep(pauses.uniform(0, LONGEST_PAUSE))
    write_whole(ledger)
    if story in ("review", "spec", "diagnose"):
        runpy.run_path(f"{demo}/{story}.py", run_name="__main__")
    elif os.environ["SUPERLOOP_ROLE"] == "reviewer":
        print(json.dumps({"score": 10, "issues": [], "suggestions": []}))
    else:
        for old, new in MENDS.items() if step.endswith("(for real)") else ():
            SHOP.write_text(SHOP.read_text().replace(old, new))
        print("All done. Every test passes.")
    time.sleep(pauses.uniform(0, LONGEST_PAUSE))
    sys.stdout.flush()
    note(ledger, run, "answered", **call)


def check(ledger, story, run, *arguments):
    tree = subprocess.check_output(["git", "rev-parse", "HEAD^{tree}"], text=True).strip()
    code = subprocess.call([sys.executable, "-S", "-B", "-m", "unittest", "-q", *arguments])
    if code >= 0:
        note(ledger, run, "failed" if code else "passed", tree=tree)
    sys.exit(code)


if __name__ == "__main__":
    ledger, story, part, *rest = sys.argv[1:]
    {"agent": agent, "check": check}[part](ledger, story, os.environ["SUPERLOOP_RUN"], *rest)
