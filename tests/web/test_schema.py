"""Generated requests get no 500, and every reply is what the OpenAPI schema says."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from superloop.process.sandbox.bubblewrap import program

ROOT = Path(__file__).parents[2]
DONE = "test -f done"
OPTIONS = os.environ.get("SUPERLOOP_TEST_FUZZ", "--seed 1 --phases examples,fuzzing -n 15 --no-shrink")
"""For a longer search, set the variable to options of `schemathesis run`, such as `--max-time 600`."""


def confined(read, write):
    """Returns the words that run a command with no network, and no files but the system's and these."""
    words = [program(), "--unshare-all", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
    for path in ["/usr", "/bin", "/lib", "/lib64", "/etc", *read]:
        words += ["--ro-bind-try", path, path]
    for path in write:
        words += ["--bind", path, path]
    return [*words, "--remount-ro", "/"]


def test_generated_requests_get_the_replies_of_the_schema(bubblewrap, idle, repo, script, tools, tmp_path):
    agent = script("touch done")
    asking = script("superloop state ask --question Which? --choice A --choice B")
    runs = [idle.complete(repo, each, check=DONE) for each in (agent, agent, asking)]
    runs.append(idle.complete(repo, agent, check="false", max_calls=1))
    env = idle.env | {"SUPERLOOP_REDIS_URL": idle.home.redis_url, "SUPERLOOP_ADAPTER_COMMAND": str(agent)}
    (tmp_path / "batch.md").write_text("- [ ] One\n- [ ] Two\n")
    idle.cli("submit", tmp_path / "batch.md", "--target", repo, env=env)
    batch = next(idle.engine.runs.newest()).batch
    known = {"target": str(repo), "run": [run.id for run in runs], "batch": [batch], "path": ["state.json"]}

    read = [ROOT, sys.prefix, sys.base_prefix, tools]
    fuzzing = [sys.executable, "-m", "tests.web.fuzzing", json.dumps(known), *shlex.split(OPTIONS)]
    done = subprocess.run(
        [*confined(read, [tmp_path, idle.folder, idle.home.socket]), *fuzzing],
        cwd=tmp_path,
        env=env | {"PYTHONPATH": str(ROOT), "TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(done.stdout)
    assert done.returncode == 0
    assert "An example" in [run.goal for run in idle.engine.runs.newest()]  # a valid request gets through
    assert len(agent.calls()) == 3
