"""Shows that each of the checker's rules can fire. It exits 0 if every one that was tried did.

For each, a short round is played against a copy of superloop in which one guard is disabled.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.harness.copies import empty_venv

ROOT = Path(__file__).parents[2]


class Mutant(NamedTuple):
    rules: list[str]
    only: str
    """The stories and the faults of its round."""
    faults: int
    edits: list[tuple[str, str, str]]
    """Each is a file, a text that it holds, and what takes that text's place."""


MUTANTS = {
    "Redis keeps no log": Mutant(
        ["lost"],
        "task kill_redis",
        2,
        [("services/embedded.py", '"appendonly": "yes"', '"appendonly": "no"')],
    ),
    "A lost message is not sent again": Mutant(
        ["stuck"], "task drop_message", 2, [("beat/watchdog.py", "    _resend_lost(engine)\n", "")]
    ),
    "A killed agent counts as finished": Mutant(
        ["wrong ending"],
        "review kill_agent",
        25,
        [
            (
                "engine/calls/output.py",
                "KILLED:\n        return None",
                "KILLED:\n        return Ending(cause=Cause.FINISHED)",
            )
        ],
    ),
    "A reviewer that was killed counts as refusing": Mutant(
        ["route"],
        "review kill_agent",
        25,
        [
            (
                "engine/steps/agent_result.py",
                "answer_of(role, reply.text)",
                "answer_of(role, reply.text.replace(': 9', ': 1', attempt.number - 1))",
            )
        ],
    ),
    "What a dead supervisor leaves is not ended": Mutant(
        ["shared workspace", "process left"],
        "task kill_supervisor",
        8,
        [
            (
                "process/sweep.py",
                "def sweep(mark: str) -> None:\n",
                "def sweep(mark):\n    if '/run/' in mark:\n        return\n",
            ),
            ("engine/job/orphans.py", "kill_with_descendants([process])", "pass"),
        ],
    ),
    "An interrupted run forgets its results": Mutant(
        ["repeat"],
        "review kill_pool_process",
        8,
        [
            (
                "engine/control/recovery.py",
                "        detail = ",
                "        [s.reopen() for s in lease.journal.values() if s.attempts[0].agent]\n"
                "        detail = ",
            )
        ],
    ),
    "The gate ignores what its checks say": Mutant(
        ["false completion"],
        "task duplicate_message",
        2,
        [
            (
                "checks/shell.py",
                '{"visits": visits}',
                '{} if self.starts is None else {"exit_code": 0}',
            ),
            ("model/settings.py", "return NO_REPORT not in map(str.lower, self.test_report)", "return False"),
        ],
    ),
    "New files are not committed": Mutant(
        ["other work"],
        "task duplicate_message",
        2,
        [("workspace/worktree.py", "return [*filter(is_work, new)]", "return []")],
    ),
    "An idempotency key is ignored": Mutant(
        ["doubled run"],
        "merged kill_web",
        2,
        [("api/once.py", "Requests(engine.redis, key)", "Requests(engine.redis, str(time.time()))")],
    ),
    "A labelling is not remembered": Mutant(
        ["doubled pull request"],
        "issue lose_reply",
        12,
        [
            (
                "tracking/issues.py",
                "labelling.id != ticket.labelling:\n        if not is_busy and",
                "True:\n        if (not run or run.status.final) and",
            ),
            ("tracking/issues.py", " and issue.updated_at != ticket.updated_at", ""),
        ],
    ),
    "A comment is not looked for before it is posted": Mutant(
        ["doubled comment"], "issue lose_reply", 3, [("tracking/poll.py", "if not found:", "if True:")]
    ),
    "Merged work is not recognised": Mutant(
        ["doubled merge"],
        "merged kill_web",
        2,
        [
            (
                "engine/control/merge.py",
                "        if found.tree is None:\n",
                "        found = found.__class__(tree=found.tree or f'{old}^{{tree}}')\n        if False:\n",
            )
        ],
    ),
    "A merge is pushed by force": Mutant(
        ["lost commit"],
        "merged kill_web",
        6,
        [("workspace/landing.py", 'f"--force-with-lease={ref}:{old}"', '"--force"')],
    ),
}


def violations_of(mutant):
    with tempfile.TemporaryDirectory(prefix="mutant-") as folder:
        package = shutil.copytree(ROOT / "superloop", empty_venv(folder) / "superloop")
        package.with_name("bench.pth").write_text(str(ROOT))
        for name, old, new in mutant.edits:
            before, after = (package / name).read_text().split(old)
            (package / name).write_text(before + new + after)
        round = (
            "--faults",
            str(mutant.faults),
            "--patience",
            "30",
            "--discard",
            "--only",
            *mutant.only.split(),
        )
        command = [f"{folder}/bin/python", "-I", "-m", "bench.chaos", *round]
        report = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout
    return [line for line in report.splitlines() if line.startswith("VIOLATION")]


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.chaos.mutants", description=__doc__)
    parser.add_argument("rules", nargs="*", metavar="RULE", help='Such as "lost commit"; by default, all.')
    wanted, silent = {*parser.parse_args().rules}, False
    for name, mutant in MUTANTS.items():
        if not wanted or wanted.intersection(mutant.rules):
            found = violations_of(mutant)
            counts = {rule: sum(f" {rule}:" in line for line in found) for rule in mutant.rules}
            print(f"| {name} | {', '.join(f'{rule}: {n}' for rule, n in counts.items())} |", flush=True)
            silent |= not all(counts.values())
    return silent


if __name__ == "__main__":
    sys.exit(main())
