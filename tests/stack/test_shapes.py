"""Whatever the repository looks like, exactly the two files that the agent changed reach the user's branch.

Every shape is tested alone, and a seeded sample of the pairs. SUPERLOOP_TEST_ALL_SHAPES=1 tests every pair.
"""

import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from superloop import Client
from tests.harness.shapes import PAIRS, SHAPES, build

SAMPLE = random.Random(1).sample(PAIRS, 12)
FROM_THE_FIELD = [("blobless", "sparse"), ("worktree", "crypt"), ("lfs", "url")]
CASES = [(shape,) for shape in SHAPES]
CASES += PAIRS if os.environ.get("SUPERLOOP_TEST_ALL_SHAPES") else sorted({*SAMPLE, *FROM_THE_FIELD})


@pytest.mark.parametrize("shapes", CASES, ids="+".join)
def test_exactly_the_agents_two_files_change(idle, tmp_path, script, shapes):
    shaped = build(tmp_path, shapes)
    repo, app = shaped.repo, shaped.prefix
    kind = "secret" if shaped.is_unlocked else "big" if "lfs" in shapes else "txt"
    # The agent and the check both need the real content of what is there.
    readable = ["keep", *["keep.big"] * ("lfs" in shapes), *["keep.secret"] * shaped.is_unlocked]
    readable += ["lib/value"] * ("submodules" in shapes)
    reads = " && ".join(f"grep -q Kept {app}{name}" for name in readable)
    agent = script(f"{reads} && sed -i s/Old/Edited/ {app}edit.{kind} && echo Added > {app}new.{kind}")
    check = f"{reads} && git rev-parse main && grep Edited {app}edit.{kind} && grep Added {app}new.{kind}"
    base, wanted = repo.git("rev-parse", "main"), {f"app/edit.{kind}", f"app/new.{kind}"}

    run = idle.work_off(idle.start(shaped.target, agent, check=check, base="main"))
    if {*shapes} == {"blobless", "url"}:  # git itself will not serve a clone of files that it lacks
        assert (run.reason, "promisor" in run.detail, agent.calls()) == ("workspace_failed", True, [])
        return
    assert (run.result.evidence, len(agent.calls())) == ("checked", 1), idle.log(run)
    assert repo.changed(base, run.work.branch) == wanted
    client = Client(idle.home.path)
    assert {*re.findall(r"^diff --git a/(\S+)", client.diff(run.id).decode(), re.M)} == wanted

    # main moves on meanwhile, so that the merge is a real one.
    moved = repo.git("commit-tree", "-p", base, "-m", "Meanwhile", f"{base}^{{tree}}")
    repo.git("update-ref", "refs/heads/main", moved)
    merged = client.merge(run.id)
    assert (repo.changed(base, "main"), repo.git("rev-parse", "main")) == (wanted, merged)
    stored = subprocess.check_output(["git", "cat-file", "blob", f"main:app/new.{kind}"], cwd=repo.path)
    assert (b"Added" in stored) == (kind == "txt")
    if kind == "big":
        store = Path(repo.git("rev-parse", "--path-format=absolute", "--git-common-dir"), "lfs/objects")
        assert b"Added\n" in [file.read_bytes() for file in store.glob("*/*/*")]
    if (repo.path / "app").exists() and "url" not in shapes:
        assert (repo.path / f"app/new.{kind}").read_text() == "Added\n"
        assert repo.git("status", "--porcelain") == ""
    repo.git("fsck", "--no-dangling")
