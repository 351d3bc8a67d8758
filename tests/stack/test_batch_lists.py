"""`submit` and `Client.submit_batch` with a checklist, stdin and the options of `start`."""

import pytest

from superloop import Client

CHECKLIST = "- [x] One\n- [ ] Two\n- [ ] Three\n"


@pytest.fixture
def shared(idle):
    """The URL of the idle node's Redis. With it, a submission starts no worker."""
    return f"unix://{idle.home.socket}"


def test_stdin_is_queued_with_the_options_as_defaults(idle, shared, repo, script):
    options = "--dir", repo.path, "--adapter-command", script("true"), "--check", "false", "--max-calls", "2"
    done = idle.cli("submit", "-", *options, stdin=CHECKLIST, env={"SUPERLOOP_REDIS_URL": shared})
    runs = idle.engine.runs.many(done.stdout.split())
    assert [run.goal for run in runs] == ["Two", "Three"]
    assert [(run.settings.check, run.settings.max_calls) for run in runs] == [(["false"], 2)] * 2
    assert "Skipped 1 of 3: 1 ticked." in done.stderr
    finished = idle.cli("submit", "-", "--wait", stdin="- [x] One")
    assert (finished.stdout, "Nothing was submitted" in finished.stderr) == ("", True)


def test_the_client_takes_defaults_and_returns_only_the_lists_runs(idle, shared, repo, script, tmp_path):
    client, file = Client(idle.home.path, shared), tmp_path / "todo.md"
    file.write_text(CHECKLIST)
    runs = client.submit_batch(file, target=repo.path, adapter_command=str(script("true")), max_calls=2)
    assert [idle.engine.runs.get(run.id).settings.max_calls for run in runs] == [2, 2]
    file.write_text("- [x] One")
    assert client.submit_batch(file) == []
