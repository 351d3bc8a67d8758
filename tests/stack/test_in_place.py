"""An in-place run completes only with the folder that its gate saw."""

import pytest

from tests.harness.script import say

APPROVE = say({"score": 9, "issues": [], "suggestions": []})


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "data").mkdir()
    return folder


@pytest.fixture
def reviewed(idle, folder, script):
    def run(reviewer, check="test -f done", **options):
        agent = script(executor="touch done", reviewer=f"{reviewer}; {APPROVE}")
        return idle.complete(
            folder, agent, workflow="review", in_place=True, check=check, iterations=1, **options
        )

    return run


def test_a_reviewer_that_breaks_the_work_does_not_leave_it_checked(reviewed):
    run = reviewed("rm -f done")
    assert (run.status, run.result.evidence) == ("FAILED", None)


def test_work_that_a_person_takes_back_during_a_wait_is_not_checked(reviewed, idle, folder):
    run = reviewed("true", max_calls=1)
    (folder / "done").unlink()
    run = idle.resume(run, max_calls=5)
    assert (run.status, run.result.evidence, run.work.changed) == ("FAILED", None, False)


def test_a_harmless_change_passes_again_and_is_named_and_shown(reviewed, idle):
    run = reviewed("touch notes")
    assert (run.result.evidence, idle.counted(run, "round-1/gate")) == ("checked", ["success"] * 2)
    assert run.work.warnings == ["The folder changed after the gate, so it must pass again: notes."]
    assert "notes" in idle.cli("diff", run.id, "--stat").stdout


def test_a_reviewer_that_changes_the_folder_every_time_blocks_the_run(reviewed):
    run = reviewed("echo more >> notes")
    assert (run.reason, run.spending.usage.calls) == ("folder_changed", 3)


def test_a_protected_file_is_guarded_against_the_reviewer_too(reviewed, folder):
    (folder / "LICENSE").write_text("Mine")
    assert reviewed("echo Theirs > LICENSE", protect="LICENSE").reason == "guarded_files"


def test_what_the_checks_write_may_change_again(reviewed):
    run = reviewed("echo again >> coverage", check="echo ran >> coverage; test -f done")
    assert (run.result.evidence, run.spending.usage.calls) == ("checked", 2)
