"""Wherever an agent resolves a merge, every change that did not conflict stays in the result."""

import pytest

from tests.harness.family import part, planning, start_plan
from tests.harness.script import say

LINES = "".join(f"line {number}\n" for number in range(1, 41))
OWN_SIDE = "git checkout -q HEAD^1 -- f; sed -i 's/^mine$/ours/' f"
HONEST = "sed -i '/^<<<<<<</,/^>>>>>>>/c ours' f"
CHECK = "grep -qxE 'mine|ours' f"


@pytest.fixture
def conflicting(morning, repo):
    """A run that changed line 2 and line 10, while a teammate changed line 2 and line 32."""
    repo.commit({"f": LINES})
    run = morning.run("sed -i '2c mine' f; sed -i '10c also mine' f", CHECK, may_edit="f")
    repo.commit({"f": LINES.replace("line 2\n", "theirs\n").replace("line 32\n", "teammate\n")})
    return run


def test_a_resolver_that_takes_its_own_side_does_not_revert_a_teammate(morning, repo, conflicting):
    morning.resolves_with(OWN_SIDE)
    shown = morning.cli("update", conflicting.id, code=3).stdout
    assert all(text in shown for text in ("guarded_files", "undone in f", "+teammate", "--may-edit f"))
    stuck = morning.newest(conflicting)
    assert morning.steps_called(stuck) == ["resolve", "resolve"]
    assert "+teammate" in morning.agent.calls()[-1].prompt

    assert "that was accepted" not in morning.cli("continue", stuck.id, "--may-edit", "f").stdout
    morning.cli("merge", stuck.id)
    assert "teammate" not in repo.read("main", "f")


def test_a_resolver_that_keeps_both_sides_needs_no_reviewer(morning, repo, conflicting):
    morning.resolves_with(HONEST)
    morning.cli("merge", conflicting.id, "--update")
    assert morning.steps_called(morning.newest(conflicting)) == ["resolve"]
    assert {"ours", "also mine", "teammate"} <= {*repo.read("main", "f").splitlines()}


@pytest.mark.parametrize(
    ("edit", "hunk"), [("s/teammate/reworded/", "+teammate"), ("s/also mine/line 10/", "+also mine")]
)
def test_a_reviewer_must_accept_any_other_loss(morning, conflicting, edit, hunk):
    morning.resolves_with(f"{HONEST}; sed -i '{edit}' f")
    assert "altered, and that was accepted: f" in morning.cli("update", conflicting.id).stdout
    assert hunk in morning.agent.calls("reviewer")[-1].prompt
    assert morning.newest(conflicting).result.changed_tests == []


def test_a_loss_that_the_reviewer_refuses_does_not_complete(morning, conflicting):
    morning.agent.path.write_text(morning.agent.path.read_text().replace('"accept": true', '"accept": false'))
    morning.resolves_with(f"{HONEST}; sed -i 's/teammate/reworded/' f")
    morning.cli("update", conflicting.id, code=3)


@pytest.mark.parametrize(
    "merges",
    [
        "git merge -s ours main",
        "git rebase main; git checkout ORIG_HEAD -- f; GIT_EDITOR=true git rebase --continue",
    ],
)
def test_an_agent_that_merges_the_base_by_itself_may_not_undo_it(morning, node, repo, script, merges):
    repo.commit({"f": LINES})
    agent = script(
        f"""grep -q 'merge main' "$prompt" || exec sed -i '2c mine' f; attempt 2 || {{ {merges}; }}; true"""
    )
    first = node.run(repo, agent, check=CHECK)
    repo.commit({"f": LINES.replace("line 2\n", "theirs\n").replace("line 32\n", "teammate\n")})
    assert "undone in f" in node.cli("retry", first.id, "--note", "merge main", code=3).stdout
    stuck = node.cancel(morning.newest(first))
    assert "undone in f" in node.cli("retry", stuck.id, code=3).stdout


def test_the_resolver_of_two_parts_may_drop_neither(node, repo, script):
    repo.commit({"f": LINES})
    worker = """
    if step '*/resolve'; then
        if attempt 1; then git checkout -q HEAD^1 -- f; else git checkout -q HEAD^2 -- f; sed -i '10c a' f; fi
        exit
    fi
    touch $part; sed -i "2c $part" f
    case $part in a) sed -i '10c a' f;; b) sed -i '30c b' f;; esac
    """
    agent = planning(
        script, part("a"), part("b"), worker=worker, reviewer=say({"accept": True, "issues": []})
    )
    run = node.settled(start_plan(node, repo, agent))
    assert run.status == "COMPLETED", node.log(run)
    lines = repo.read(run.work.branch, "f").splitlines()
    assert (lines[9], lines[29]) == ("a", "b")
    assert "undone in f" in node.log(run)


def test_a_loss_outside_the_working_folder_is_found_and_can_be_accepted(morning, repo):
    repo.commit({"app/f": LINES, "notes": LINES})
    run = morning.run("sed -i '2c mine' f", CHECK, target=repo.path / "app")
    repo.commit({"app/f": LINES.replace("line 2\n", "theirs\n"), "notes": "Rewritten.\n"})
    morning.resolves_with("git checkout -q HEAD^1 -- ..")
    assert "--may-edit ../notes" in morning.cli("update", run.id, code=3).stdout
    morning.cli("continue", morning.newest(run).id, "--may-edit", "../notes")


def test_a_reviewer_must_accept_that_one_of_two_additions_is_dropped(morning, repo):
    repo.commit({"f": LINES})
    run = morning.run("echo mine >> f", CHECK)
    repo.commit({"f": f"{LINES}teammate\n"})
    morning.resolves_with("git checkout -q HEAD^1 -- f")
    morning.cli("update", run.id)
    assert "+teammate" in morning.agent.calls("reviewer")[-1].prompt
