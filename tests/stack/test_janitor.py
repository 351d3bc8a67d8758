"""What a node removes by itself, and what it never does."""

import json

import pytest

from superloop.beat import janitor
from superloop.beat.janitor import Janitor
from tests.harness.waiting import until

DONE = "test -f done"


def test_old_workspaces_go_beyond_the_limit_but_none_with_the_only_copy_of_something(idle, repo, script):
    repo.commit({".gitignore": "*.csv\n"})
    bodies = {"old": "", "ignored": "touch result.csv", "edited": "", "pinned": "", "newest": ""}
    runs = {
        name: idle.complete(repo, script(f"touch done; {body}"), check=DONE, keep_workspace=name == "pinned")
        for name, body in bodies.items()
    }
    runs["blocked"] = idle.complete(repo, script("touch half"), check=DONE, max_calls=1)
    (runs["edited"].placement.workspace / "README").write_text("By hand")

    def gone():
        Janitor().tidy(idle.engine)
        return [name for name, run in runs.items() if not run.placement.workspace.exists()]

    assert gone() == []
    idle.configure("keep-workspaces-mb = 0")
    assert gone() == ["old"]
    assert "b/done" in idle.cli("diff", runs["old"].id).stdout
    idle.cli("result", runs["old"].id)
    idle.cli("merge", runs["old"].id)


def test_records_stay_for_ever_unless_keep_runs_is_set_and_branches_stay_even_then(idle, repo, script):
    ended = idle.complete(repo, script("touch done"), check=DONE)
    blocked = idle.complete(repo, script("touch half"), check=DONE, max_calls=1)
    until(lambda: idle.engine.redis.now() > ended.ended_at + 1)

    def listed():
        Janitor().tidy(idle.engine)
        return {run["id"] for run in json.loads(idle.cli("status", "--json").stdout)}

    assert listed() == {ended.id, blocked.id}
    idle.configure('keep-runs = "1s"')
    assert listed() == {blocked.id}
    assert idle.engine.redis.command("KEYS", f"*{ended.id}*") == []
    assert ([*idle.home.path.rglob(f"{ended.id}*")], ended.work.branch in repo.branches()) == ([], True)


def test_a_run_goes_when_it_is_old_though_the_runs_are_not_listed_again(idle, repo, script, monkeypatch):
    ended = idle.complete(repo, script("touch done"), check=DONE)
    idle.configure('keep-runs = "1h"')
    tidier, engine = Janitor(), idle.engine

    def is_kept_after(seconds):
        monkeypatch.setattr(engine.redis, "now", lambda: ended.ended_at + seconds)
        tidier.tidy(engine)
        return bool(engine.runs.many([ended.id]))

    assert is_kept_after(3000)
    monkeypatch.setattr(engine.runs, "newest", lambda: pytest.fail("Every run was read again."))
    assert (is_kept_after(3599), is_kept_after(3601)) == (True, False)


def test_a_long_log_is_rotated_and_a_killed_jobs_trash_is_emptied(idle, monkeypatch):
    monkeypatch.setattr(janitor, "MOST_LOG_BYTES", 5)
    (idle.home.trash / "left/deep").mkdir(parents=True)
    with idle.home.log("worker").open("a", buffering=1) as log:
        print("Old lines", file=log)
        Janitor().tidy(idle.engine)
        print("New", file=log)
    texts = [(idle.home.path / "logs" / name).read_text() for name in ("worker.log.1", "worker.log")]
    assert (texts, [*idle.home.trash.iterdir()]) == (["Old lines\n", "New\n"], [])
