"""A command's processes are found with no subreaper, and even if they show no mark."""

import os
import signal
import subprocess
import sys

import psutil

from superloop.process.family import Family
from superloop.process.sweep import MARK, sweep
from tests.harness.waiting import is_alive, until

# It starts a tool in a new session. When told to, the tool starts a server there, and ends.
AGENT = """
import subprocess
subprocess.run(["sh", "-c", "echo ready; read go; sleep 600 & echo $!"], start_new_session=True)
"""


def test_an_orphan_is_found_by_the_session_of_a_member_that_was_seen_earlier():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", AGENT], start_new_session=True, **pipes) as agent:
        family = Family(agent.pid)
        agent.stdout.readline()
        family.look()
        agent.stdin.write(b"go\n")
        server = int(agent.stdout.readline())
    assert family.look() == [server]
    assert family.signal(signal.SIGKILL)
    until(lambda: not is_alive(server))
    assert not family.signal(signal.SIGKILL)


def test_a_sweep_ends_an_orphan_that_shows_no_mark_with_its_sessions_leader(tmp_path):
    command = ["sh", "-c", "(env -i sleep 600 & echo $!); echo ready; read never"]
    env = {"PATH": os.defpath, MARK: str(tmp_path)}
    with subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as leader:
        orphan, _ = int(leader.stdout.readline()), leader.stdout.readline()
        until(lambda: psutil.Process(orphan).name() == "sleep")
        sweep(str(tmp_path))
    until(lambda: not is_alive(orphan))
