"""A mistake gets one clear line and its exit code, and creates nothing."""

import pytest

AGENT = ("--adapter-command", "true")
MISTAKES = {
    "missing target": (["start", "Go", "-d", "nowhere", *AGENT], "nowhere does not exist"),
    "no git": (["start", "Go", "-d", "..", *AGENT], "--in-place"),
    "empty goal": (["start", " ", *AGENT], "goal is empty"),
    "unknown workflow": (["start", "Go", "-w", "magic", *AGENT], "no workflow 'magic'"),
    "unknown agent": (["start", "Go", "--agent", "hal"], "no agent 'hal'"),
    "bad duration": (
        ["start", "Go", "--call-timeout", "soon", *AGENT],
        "--call-timeout: expected a duration",
    ),
    "unknown option": (["start", "Go", "--frobnicate"], "--frobnicate"),
    "missing CLI": (["start", "Go"], "npm install -g @anthropic-ai/claude-code"),
    "unknown base": (["start", "Go", "--base", "v9", *AGENT], "no commit 'v9'"),
    "copy matches nothing": (["start", "Go", "--copy", ".env", *AGENT], ".env matches no file"),
}


def assert_refused(node, done, words):
    assert (done.stdout, done.stderr.count("\n")) == ("", 1), done.stderr
    assert words in done.stderr
    assert not {"runs", "work", "redis"} & {path.name for path in node.home.path.iterdir()}


@pytest.mark.parametrize(("arguments", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_exits_2(new_node, repo, arguments, words):
    node = new_node()
    assert_refused(node, node.cli(*arguments, code=2, cwd=repo.path), words)


def test_a_bad_config_file_is_named(new_node, repo):
    node = new_node("check = [")
    assert_refused(node, node.cli("start", "Go", *AGENT, code=2, cwd=repo.path), "config.toml cannot be read")


def test_a_huge_goal_is_refused(new_node, repo):
    node = new_node()
    done = node.cli("start", "--goal-file", "-", *AGENT, code=2, cwd=repo.path, stdin="x" * 1_000_001)
    assert_refused(node, done, "longer than 1 MB")


def test_an_unreachable_redis_exits_4_and_keeps_its_password(new_node, repo, tmp_path):
    node = new_node(SUPERLOOP_REDIS_URL=f"unix://:s3cret@{tmp_path}/none.sock")
    done = node.cli("start", "Go", *AGENT, code=4, cwd=repo.path)
    assert_refused(node, done, "none.sock cannot be used")
    assert "s3cret" not in done.stderr
