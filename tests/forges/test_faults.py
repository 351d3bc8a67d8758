"""Whatever fails, there is one run, one pull request and one comment."""

import os
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from superloop.services import daemon
from superloop.store.lease import Stale
from superloop.tracking import turns
from tests.harness.waiting import until

LIMITS = {
    "retry-after": lambda: (429, {"Retry-After": "2"}),
    "quota": lambda: (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(round(time.time() + 3))}),
}


def is_change(request):
    return request.writes and "git-upload-pack" not in request.path


def story(team, settle):
    """An issue becomes a pull request, which gets one round and then meets its limit."""
    number = team.labelled()
    settle(lambda: team.runs and team.runs[0].pull.number)
    pull = team.pull
    team.forge.comment(pull["number"], "/superloop RUN touch more", "writer")
    settle(lambda: len(team.runs) > 1 and team.runs[-1].pull.run == team.runs[-1].id)
    team.forge.comment(pull["number"], "/superloop RUN touch again", "writer")
    settle(
        lambda: (
            "limit" in (team.runs[-1].pull.detail or "")
            and team.runs[-1].id in "".join(team.forge.comments(number))
        )
    )
    assert (len(team.runs), len(team.forge.pulls()), team.branches()) == (2, 1, {"main", pull["head"]["ref"]})
    assert [len(team.forge.comments(each)) for each in (number, pull["number"])] == [1, 1]
    assert team.tip(pull["head"]["ref"]) == team.runs[-1].work.commit


def test_every_reply_is_lost_once(team):
    team.watch("--no-sandbox", "--pr-rounds", "1")
    tries = Counter()

    def loses(request):
        tries[key := (request.method, request.path, request.body)] += 1
        return tries[key] == 1 and request.path.startswith("/api/")

    team.relay.loses = loses
    story(team, lambda done: until(lambda: team.look() or team.work() or done()))
    assert sum(method != "GET" for method, path, _ in tries if path.startswith("/api/")) >= 5


def test_a_look_is_cut_short_before_and_after_each_write_to_redis(team, monkeypatch):
    team.watch("--no-sandbox", "--pr-rounds", "1")
    real, cuts = turns.Turn._write, Counter()

    def write(turn, text, next_in):
        cuts[text] += 1
        if text and cuts[text] <= 2:
            if cuts[text] == 2:
                real(turn, text, "")
            team.node.engine.redis.command("DEL", f"superloop:tracked:{turn.record.key}:lock")
            raise Stale
        real(turn, text, next_in)

    monkeypatch.setattr(turns.Turn, "_write", write)
    monkeypatch.setattr("superloop.store.runs.Runs.free_ids", lambda runs, count: [f"{len(team.runs):08x}"])
    monkeypatch.setattr("superloop.tracking.pulls.Poll.now", lambda poll: 0)
    story(team, lambda done: until(lambda: team.look() or team.work() or done()))
    assert len(cuts) > 10


def test_two_beats_that_are_killed_at_each_change_of_the_forge(team):
    team.watch("--no-sandbox", "--pr-rounds", "1")
    node, killed = team.node, []
    node.serve("worker", "beat", "beat")

    def beats():
        found = set()
        for process in node.processes("service"):
            with suppress(psutil.NoSuchProcess):
                found |= {process.pid} if process.cmdline()[-1:] == ["beat"] else set()
        return found

    def loses(request):
        key = request.method, request.path, request.body[:60]
        if not (is_change(request) and request.path.startswith("/api/")) or key in killed:
            return False
        killed.append(key)
        for pid in beats():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return True

    def settle(done):
        def go_on():
            if not beats():
                for _ in range(2):
                    daemon.spawn(node.home, "beat", ["beat"], node.files.mark)
            return done()

        until(go_on, lambda: node.home.log("beat").read_text())

    team.relay.loses = loses
    story(team, settle)
    assert len(killed) >= 4


def test_a_comment_that_a_slow_forge_stores_late_is_taken_away(team):
    team.watch()
    number = team.labelled()
    team.look(), team.look()
    team.forge.comment(number, team.forge.comments(number)[0])
    team.forge.comment(number, team.forge.comments(number)[0], "stranger")
    team.settle()
    (comment,) = team.forge.comments(number)
    assert "has completed" in comment


@pytest.mark.parametrize("limit", LIMITS)
def test_a_rate_limit_is_waited_out_with_no_request_meanwhile(team, limit):
    run, refused = team.node.work_off(team.start()), []
    team.relay.instead = lambda request: (
        request.path.startswith("/api/") and not refused.append(request) and (*LIMITS[limit](), b"{}")
    )
    team.look()
    team.relay.instead = lambda request: None
    team.look()
    assert (
        len(refused),
        [request for request, _ in team.relay.seen if request.path.startswith("/api/")],
    ) == (1, [])
    assert "rate limit" in team.cli("status").stdout
    until(lambda: team.look() or team.node.get(run).pull.url)
    assert "rate limit" not in team.cli("status").stdout


@pytest.mark.parametrize(
    ("fault", "words"), [("outage", "503"), ("expired", "refuses the token"), ("unset", "There is no token")]
)
def test_an_outage_or_a_bad_token_is_a_wait_that_status_and_doctor_show(team, monkeypatch, fault, words):
    run = team.node.work_off(team.start())
    with monkeypatch.context() as patch:
        if fault == "outage":
            patch.setattr(team.relay, "instead", lambda request: (503, {}, b"Down"))
        else:
            patch.setenv("OUR_FORGE", "0" * 40 if fault == "expired" else "")
        team.settle(waits=True)
        env = {"OUR_FORGE": os.environ["OUR_FORGE"], "COLUMNS": "500"}
        for command, code in [(["status"], 0), (["status", run.id], 0), (["doctor"], 1)]:
            assert words in team.cli(*command, env=env, code=code).stdout
    team.settle()
    assert team.tip(team.pull["head"]["ref"]) == run.work.commit
    assert "waits" not in team.cli("status").stdout
