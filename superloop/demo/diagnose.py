"""Plays the agent of the `diagnose` demo. Its verdicts are those of the probes that it writes and runs."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

Reply = dict[str, object]
PYTHON = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
SHOP, REGRESSION = Path("shop.py"), Path("test_quantities.py")
SUSPECTS = {
    "H01": ("subtotal() loses the last line of a basket", "subtotal([(250, 1), (100, 1)]) != 350"),
    "H02": ("subtotal() ignores quantities", "subtotal([(250, 2)]) == subtotal([(250, 1)])"),
    "H03": ("subtotal() rounds prices down", "subtotal([(199, 1)]) != 199"),
}
PROBE = """\
import sys

sys.path.insert(0, ".")
from shop import subtotal

holds = {criterion}
print({criterion!r}, "is", holds)
sys.exit(0 if holds else 1)
"""
TEST = """\
import unittest

from shop import subtotal


class Quantities(unittest.TestCase):
    def test_each_unit_is_charged(self):
        self.assertEqual(subtotal([(250, 2)]), 500)
"""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def triage(prompt: str) -> Reply:
    say(seen := "Two items at 250 and three at 100 come to 350, not 800, every time.")
    return {
        "digest": seen,
        "error": "AssertionError in test_subtotal_counts_quantities",
        "reproduction": "Run that test.",
        "recent_changes": "There is only one commit.",
        "leads": ["The total comes from subtotal() in shop.py."],
        "fails_one_in": 1,
        "success_commands": [],
        "suite_commands": [],
        "language": "English",
    }


def rank(prompt: str) -> Reply:
    ids = [id for id in SUSPECTS if f"-{id} ruled out" not in prompt]
    say("Ranking: " + "; ".join(f"{id} {SUSPECTS[id][0]}" for id in ids) + ".")
    hypotheses = [
        {
            "id": id if f"{id} added" in prompt else "",
            "description": SUSPECTS[id][0],
            "criterion": SUSPECTS[id][1],
            "likelihood": likelihood,
            "difficulty": "low",
            "state": "pending",
            "why": "One call settles it.",
            "how": "Call subtotal() on a small basket.",
        }
        for id, likelihood in zip(ids, ("high", "medium", "low"), strict=False)
    ]
    return {
        "symptom": "A basket's subtotal is too low.",
        "criterion": "The basket of the failing test comes to 800.",
        "insight": "Something in the basket is not being counted.",
        "hypotheses": hypotheses,
        "architecture": "",
    }


def diagnose(prompt: str) -> Reply:
    folder, id = re.findall(r"Only files in `([^`]*-(H\d+))/`", prompt)[0]
    description, criterion = SUSPECTS[id]
    probe = Path(folder, "probe_subtotal.py")
    probe.parent.mkdir(parents=True, exist_ok=True)
    probe.write_text(PROBE.format(criterion=criterion))
    ran = subprocess.run([sys.executable, probe], capture_output=True, text=True)
    verdict = "false" if ran.returncode else "true"
    say(digest := f"It is {verdict} that {description}: {ran.stdout.strip()}.")
    return {
        "verdict": verdict,
        "digest": digest,
        "probe": f"{PYTHON} {probe}",
        "evidence": ran.stdout,
        "fix": "Multiply each price by its quantity." if verdict == "true" else "",
        "costs": [],
        "outside_cause": False,
        "bad_data": False,
    }


def repair(prompt: str) -> Reply:
    say("Writing the regression test, then the fix.")
    REGRESSION.write_text(TEST)
    SHOP.write_text(SHOP.read_text().replace("sum(price for", "sum(price * quantity for"))
    return {
        "digest": "subtotal() multiplies each price by its quantity.",
        "account": "One expression changed, and one test added.",
        "regression": f"{PYTHON} -m unittest -q {REGRESSION.stem}",
        "test_files": [str(REGRESSION)],
        "fix_files": [str(SHOP)],
    }


def review(prompt: str) -> Reply:
    say(digest := "superloop's own runs bear the claim out.")
    return {
        "decision": "approve",
        "digest": digest,
        "issues": [],
        "costs": [],
        "bad_data": False,
        "solves_symptom": True,
    }


if __name__ == "__main__":
    calls = {"triage": triage, "frame": rank, "rerank": rank, "diagnostic": diagnose, "repair": repair}
    kind = re.sub(r".*/|-\d+$", "", os.environ["SUPERLOOP_STEP"])
    print(json.dumps(calls.get(kind, review)(sys.stdin.read())))
