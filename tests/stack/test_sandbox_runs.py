"""A sandboxed run stops, times out, survives kills and moves like any other, and never runs unconfined."""

import os
import shutil
import signal

import psutil
import pytest

from superloop.model.status import Status
from tests.harness.sandbox import DONE, Trial
from tests.harness.waiting import until

BROKEN = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"


@pytest.fixture
def served(bubblewrap, node, repo, script):
    return Trial(node, repo, script, confined=True)


@pytest.fixture
def broken_path(tmp_path, tools):
    (program := tmp_path / "broken/bwrap").parent.mkdir()
    program.write_text(BROKEN)
    program.chmod(0o755)
    return f"{program.parent}{os.pathsep}{tools}"


def sleepers(seconds):
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", seconds]]


@pytest.fixture
def seconds():
    """A length of sleep by which a test knows its own processes, even those with no mark."""
    return f"600.{os.getpid()}"


def test_a_stop_is_graceful_and_leaves_no_process(served, seconds):
    body = f"""
        trap 'sleep 0.2; echo Tidied > tidied; exit' TERM
        (trap '' TERM; env -i "$(command -v setsid)" sleep {seconds} &)
        mark hanging; sleep 600 & wait
    """
    run = served.start(body)
    served.agent.reached()
    until(lambda: sleepers(seconds), "the process that ignores SIGTERM")
    served.node.cancel(run)
    run = served.node.when(run, lambda now: now.status is Status.CANCELLED)
    assert (served.repo.read(run.work.branch, "tidied"), sleepers(seconds)) == ("Tidied", [])


def test_an_agent_cannot_lift_its_time_limit_or_write_its_own_exit(sandboxed):
    body = """
        attempt 1 || { touch done; exit; }
        for file in /proc/1/fd/*; do echo 'exited 0' > $file; done 2>/dev/null
        kill -STOP 1; kill -KILL 1; hang
    """
    run = sandboxed.complete(body, call_timeout="1s")
    assert sandboxed.node.journal(run)["work"].attempts[0].ending.cause == "time_limit"


@pytest.mark.parametrize("victim", ["agent", "supervisor", "bwrap and job", "worker"])
def test_a_kill_costs_no_strike_and_the_private_home_outlives_it(served, seconds, victim):
    node = served.node
    run = served.start(
        f"attempt 1 && {{ touch ~/memory; exec sleep {seconds}; }}; test -f ~/memory && mark remembers"
    )
    (agent,) = until(lambda: sleepers(seconds), "the agent")
    supervisor, bwrap, job = agent.parents()[:3]
    assert bwrap.name() == "bwrap"
    victims = {"agent": [agent], "supervisor": [supervisor], "bwrap and job": [job, bwrap]}
    for process in victims.get(victim) or [psutil.Process(node.pid("worker"))]:
        process.send_signal(signal.SIGKILL)
    run = node.settled(run)
    assert (run.status, node.journal(run)["work"].tally.strikes) == (Status.COMPLETED, 0), node.log(run)
    assert (served.marks(), sleepers(seconds)) == ({"remembers"}, [])


def test_start_refuses_where_the_sandbox_cannot_run_and_doctor_says_the_same(
    bubblewrap, idle, repo, broken_path
):
    words = "start", "Go", "-d", repo, "--adapter-command", "true", "--check", DONE, "--detach"
    env = {"PATH": broken_path, "COLUMNS": "500"}
    said = idle.cli(*words, "--sandbox", env=env, code=1).stderr
    assert all(part in said for part in ("setting up uid map", "bwrap-userns-restrict", "--no-sandbox"))
    assert [*idle.engine.runs.newest()] == []

    def finding(**variables):
        with idle.spawn("doctor", env=env | variables) as doctor:
            return next(
                line for line in doctor.communicate()[0].splitlines() if "sandbox" in line.split()[:2]
            )

    assert {"note", "uid"} <= {*finding().split()}
    assert {"problem", "uid"} <= {*finding(SUPERLOOP_SANDBOX="1").split()}
    assert {"ok", shutil.which("bwrap")} <= {*finding(PATH=os.environ["PATH"]).split()}


def test_a_sandbox_that_breaks_later_blocks_the_run_and_nothing_runs_outside(
    sandboxed, broken_path, monkeypatch
):
    run = sandboxed.start()
    with monkeypatch.context() as patch:
        patch.setenv("PATH", broken_path)
        run = sandboxed.node.work_off(run)
    assert (run.status, sandboxed.agent.calls()) == (Status.BLOCKED, [])
    assert "The sandbox cannot start here (bwrap: setting up uid map" in run.detail
    assert sandboxed.node.resume(run).status is Status.COMPLETED


def test_only_a_node_that_can_sandbox_takes_such_a_run(bubblewrap, idle, new_node, repo, broken_path):
    config = f'redis-url = "{idle.home.redis_url}"'
    unable, able = new_node(config, PATH=broken_path), new_node(config)
    unable.serve("worker")
    options = {"adapter_command": "touch done", "check": [DONE]}
    confined = able.start(f"file://{repo}", sandbox=True, **options)
    assert unable.settled(able.start(f"file://{repo}", **options)).placement.node == unable.home.node
    until(lambda: "takes no sandboxed run" in unable.home.log("worker").read_text(), "its trial")
    assert "wait for a node that can sandbox" in able.cli("status").stdout
    assert able.get(confined).started_at is None

    able.serve("worker")
    confined = able.settled(confined)
    assert (confined.status, confined.placement.node) == (Status.COMPLETED, able.home.node)


def test_status_and_the_report_say_whether_a_run_was_sandboxed(trial, tmp_path):
    run = trial.complete()
    words = "on, network closed" if trial.confined else "off"
    assert f"Sandbox: {words}" in " ".join(trial.node.cli("status", run.id).stdout.split())
    trial.node.cli("report", run.id, "-o", tmp_path / "report.html")
    assert f"<dt>Sandbox</dt><dd>{words}" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--sandbox-read", "/no/such", "there is no /no/such"),
        ("--sandbox-read", "data", "starts with / or ~"),
        ("--sandbox-write", "~", "holds your whole home"),
        ("--sandbox-read", "~/home/config.toml", "superloop's own state"),
        ("--sandbox-hosts", "localhost:8000", "through sandbox-ports"),
        ("--sandbox-hosts", "*", "expected a host"),
        ("--sandbox-ports", "80", "1024"),
        ("--sandbox-network", "off", "'closed', 'open' or 'none'"),
    ],
)
def test_a_mistaken_setting_is_named(bubblewrap, idle, repo, option, value, message):
    words = "start", "Go", "-d", repo, "--adapter-command", "true", "--sandbox", option, value
    assert message in idle.cli(*words, code=2).stderr


def test_it_works_on_a_python_that_was_built_for_an_old_c_library(sandboxed, monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    assert sandboxed.complete().result.evidence == "checked"
