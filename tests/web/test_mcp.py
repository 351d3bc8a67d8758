"""`superloop mcp`, through the SDK's own client on stdio."""

from functools import partial

import pytest

from tests.harness.mcp import served
from tests.harness.script import say

ACCEPT = say({"accept": True, "issues": []})


@pytest.fixture
def serve(node, repo):
    return partial(served, node, repo)


def test_an_agent_hands_work_over_answers_revises_and_merges_it(serve, script, repo):
    body = """
        step work && attempt 1 && { superloop state ask --question Which? --choice A --choice B; exit; }
        echo "$SUPERLOOP_STEP" >> done
    """
    with serve(script(body, reviewer=ACCEPT)) as tools:
        hints = {
            name: (tool.annotations.read_only_hint, tool.annotations.destructive_hint)
            for name, tool in tools.listed().items()
        }
        assert hints == dict.fromkeys(["list", "get", "wait", "logs", "diff"], (True, None)) | dict.fromkeys(
            ["submit", "answer", "revise", "cancel", "merge"], (False, True)
        )
        run = tools("submit", goal="Make done", check=["test -f done"])["id"]
        assert tools("wait", run=run, timeout=100)["question"]["text"] == "Which?"
        assert "Choose from" in tools.text("answer", run=run, choice="Z", fails=True)
        assert "Only a COMPLETED" in tools.text("merge", run=run, fails=True)
        tools("answer", run=run, choice="1")
        assert tools("wait", run=run, timeout=100)["evidence"] == "checked"
        assert "+work" in tools.text("diff", run=run)
        log = tools("logs", run=run)
        assert (
            "calling" in " ".join(log["lines"]),
            tools("logs", run=run, after=log["cursor"])["lines"],
        ) == (True, [])

        newer = tools("revise", run=run, feedback="More")["id"]
        assert tools("wait", run=newer, timeout=100)["delivery"] == "ready"
        assert [each["id"] for each in tools("list", query=str(repo))["runs"]] == [newer, run]
        assert not tools("merge", run=newer, timeout=0)["at_rest"]
        merged = tools("wait", run=newer, timeout=100)
        assert (merged["delivery"], merged["operation"]["status"]) == ("merged", "done")
    assert repo.read("main", "done").startswith("work\n")


def test_replies_are_bounded_and_a_wait_ends_at_its_timeout(serve, script, node):
    agent = script(
        "for n in $(seq 300); do seq -s é 99 > file-with-a-long-name-$n; done\n"
        "yes é | head -9000 | tr -d '\\n'; seq 99; hang"
    )
    with serve(agent) as tools:
        run = tools("submit", goal="Long " * 100_000, check=["false"])["id"]
        agent.reached()
        assert not tools("wait", run=run, timeout=0.2)["at_rest"]
        tools.text("wait", run=run, timeout=9999, fails=True)
        assert tools("cancel", run=run)["status"] == "CANCELLED"
        assert tools("get", run=run)["files"]["and more"] > 0
        assert len(tools("logs", run=run)["lines"]) == 40
        parts, offset = [], 0
        while "offset=" in (part := tools.text("diff", run=run, offset=offset)):
            text, _, rest = part.rpartition("\n[")
            parts, offset = [*parts, text], int(rest.partition("offset=")[2][:-1])
        assert len(parts) > 3
        assert "".join([*parts, part]) == node.cli("diff", run).stdout
        assert "There is no run" in tools.text("get", run="nothing", fails=True)


def test_an_agent_cannot_name_a_workflows_file(serve, script, repo):
    repo.write({"own.py": "open('ran', 'w')"})
    with serve(script()) as tools:
        assert "only an installed one" in tools.text("submit", goal="Go", workflow="own.py", fails=True)
    assert not (repo.path / "ran").exists()
