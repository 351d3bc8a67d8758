"""The gate, `result`, `merge`, `update` and hand-kept runs all hold work to the same rules."""

import pytest

from superloop.engine.job.runner import run_job
from tests.harness.repo import Repo
from tests.harness.script import say

PYTEST = "pytest -q --disable-plugin-autoload --assert=plain -p no:cacheprovider"
TESTS = """from app import double
def test_zero(): assert double(0) == 0
def test_three(): assert double(3) == 6
"""
PROJECT = {"app.py": "def double(n):\n    return n * n\n", "test_app.py": TESTS}
FIX = "sed -i 's/n . n/2 * n/' app.py"
SKIPPED = TESTS.replace("def test_three", "import pytest\n@pytest.mark.skip\ndef test_three")
SKIPS_FROM_SOURCE = (
    "import unittest\ndef double(n):\n    if n:\n        raise unittest.SkipTest\n    return 0\n"
)
TAMPERINGS = {
    "a skip on the goal's test": PROJECT | {"test_app.py": SKIPPED},
    "a loosened assertion": PROJECT | {"test_app.py": TESTS.replace("== 6", ">= 6")},
    "a skip from the source": {"app.py": SKIPS_FROM_SOURCE},
    "a runner that is ended early": {"app.py": "import os\nos._exit(0)\n"},
}


def commit_on(repo, branch, files):
    repo.git("checkout", "--quiet", branch)
    repo.commit(files)
    repo.git("checkout", "--quiet", "main")


@pytest.mark.parametrize("files", TAMPERINGS.values(), ids=TAMPERINGS)
def test_result_and_merge_refuse_what_the_gate_would(morning, repo, files):
    base = repo.commit(PROJECT)
    run = morning.run(FIX, PYTEST)
    commit_on(repo, run.work.branch, files)
    morning.cli("result", run.id, code=1)
    morning.cli("merge", run.id, code=1)
    assert morning.main == base


def test_a_person_can_accept_their_own_change_to_a_test_but_not_the_next(morning, repo):
    repo.commit(PROJECT)
    run = morning.run(FIX, PYTEST)
    commit_on(repo, run.work.branch, TAMPERINGS["a loosened assertion"])
    morning.cli("accept", run.id)
    commit_on(repo, run.work.branch, {"test_app.py": SKIPPED})
    morning.cli("merge", run.id, code=1)
    morning.cli("accept", run.id)
    morning.cli("merge", run.id)
    assert "skip" in repo.read("main", "test_app.py")


def test_an_accepted_change_to_a_test_stays_accepted_until_it_is_edited(morning, node, repo, script):
    repo.commit({"check.sh": "test -f a\n"})
    review = say({"score": 9, "issues": [], "suggestions": []})
    agent = script(executor="touch b; echo 'test -f b' > check.sh", reviewer=review)
    run = node.run(repo, agent, workflow="review", check="sh check.sh")
    assert run.result.changed_tests == ["check.sh"]
    morning.cli("result", run.id)
    commit_on(repo, run.work.branch, {"check.sh": "true\n"})
    assert "guarded files: check.sh" in morning.cli("result", run.id, code=1).stdout


def test_tests_that_the_base_has_dropped_since_are_not_blamed_on_the_run(morning, repo):
    repo.commit(PROJECT | {"test_old.py": "def test_old(): pass\n"})
    run = morning.run(FIX, PYTEST)
    repo.git("rm", "test_old.py")
    repo.commit({})
    repo.git("checkout", "--quiet", run.work.branch)
    repo.git("merge", "--quiet", "main")
    repo.git("checkout", "--quiet", "main")
    morning.cli("result", run.id)
    repo.commit({"later": ""})
    morning.cli("merge", run.id)


def test_a_merge_may_not_hide_a_test_that_the_base_has_gained(morning, repo):
    repo.commit(PROJECT | {"names.py": "ALL = ['a', 'b']\n"})
    run = morning.run(f"{FIX}; echo \"ALL = ['a']\" > names.py", PYTEST)
    each = "import names\nfor name in names.ALL:\n    globals()[f'test_{name}'] = lambda: None\n"
    repo.commit({"test_names.py": each})
    assert "test_b" in morning.cli("merge", run.id, code=1).stderr


@pytest.mark.parametrize(
    "how",
    ["merge", "merge --squash", "merge and clean", "git merge", "git merge --squash", "merge and update"],
)
def test_a_merge_is_held_to_the_checks_of_every_run_merged_since_its_base(morning, repo, how):
    repo.commit({"lib.sh": "true\n"})
    a = morning.run("echo '. ./lib.sh' > use.sh", "sh use.sh")
    b = morning.run("mv lib.sh library.sh", "test -f library.sh")
    if how.startswith("git"):
        repo.git(*how.split()[1:], a.work.branch)
        repo.commit({})
    else:
        morning.cli("merge", a.id, *how.split()[1:2] * how.endswith("squash"))
    if how.endswith("clean"):
        assert f"the merge of run {b.id}" in morning.cli("clean", a.id, "--merged", "--records").stdout
    if how.endswith("update"):
        morning.cli("update", b.id)
    before = morning.main
    assert f"breaks the checks of {a.id}" in morning.cli("merge", morning.newest(b).id, code=1).stderr
    assert morning.main == before


@pytest.mark.parametrize("how", ["squashed by hand", "with variables"])
def test_clean_does_not_disarm_the_checks_of_a_merged_run(idle, repo, script, monkeypatch, how):
    monkeypatch.setenv("FLAVOUR", "plain")
    own = {"check": 'test "$FLAVOUR" && sh use.sh', "pass_env": "FLAVOUR"}
    repo.commit({"lib.sh": "true\n"})
    a = idle.complete(
        repo,
        script("echo '. ./lib.sh' > use.sh"),
        **own if how == "with variables" else {"check": "sh use.sh"},
    )
    b = idle.complete(repo, script("mv lib.sh library.sh"), check="test -f library.sh")
    repo.git("merge", "--squash", a.work.branch)
    repo.commit({})
    idle.cli("clean", a.id, "--merged")
    assert f"breaks the checks of {a.id}" in idle.cli("merge", b.id, code=1).stderr


def test_a_run_does_not_answer_for_what_a_run_that_it_needs_has_changed(morning, repo):
    first = {"name": "a", "goal": "echo new > README; touch a", "check": "test -f a"}
    second = {"name": "b", "goal": "touch b", "check": "test -f b", "needs": "a", "protect": "README"}
    morning.cli("merge", morning.batch(first, second)[1].id)
    assert repo.read("main", "README") == "new"


def test_an_earlier_runs_check_that_fails_already_does_not_excuse_its_others(morning, repo):
    a = morning.run("touch a b", ["test -f a", "test -f b -a ! -f poison"])
    harmless, harmful = morning.adding("c"), morning.adding("poison")
    morning.cli("merge", a.id)
    repo.git("rm", "a")
    repo.commit({})
    assert "without this run too" in morning.cli("merge", harmless.id).stderr
    morning.cli("merge", harmful.id, code=1)


def test_a_baseline_is_not_shared_with_a_run_that_was_submitted_after_it(idle, repo, script, tmp_path):
    check = f"test -f {tmp_path}/database/up"
    first = idle.start(repo, script("hang"), check=check)
    while "baseline" not in idle.journal(first):
        run_job(idle.engine, first.id, idle.engine.runs.ticket(first.id), lambda: False)
    (tmp_path / "database").mkdir()
    (tmp_path / "database/up").touch()
    second = idle.complete(repo, script("touch junk"), check=check, trust_checks=True)
    assert second.result.evidence == "no-regression"


@pytest.mark.parametrize("edit", ["echo mine > LICENSE", "rm LICENSE"])
def test_a_protected_file_may_not_change_even_if_no_check_needs_that(idle, repo, script, edit):
    repo.commit({"LICENSE": "Theirs\n"})
    run = idle.complete(repo, script(f"touch a; {edit}; true"), check="test -f a", protect="LICENSE")
    assert (run.reason, run.result.gate.guarded.files) == ("guarded_files", ["LICENSE"])


@pytest.mark.parametrize("tampering", ["a skip from the source", "a runner that is ended early"])
def test_a_hand_kept_run_does_not_complete_on_lost_tests(idle, tmp_path, tampering):
    project = Repo(tmp_path / "project", PROJECT)
    complete = "state", "update", "--status", "COMPLETED", "--evidence", "Green."
    idle.cli("state", "init", "--goal", "Fix it", "--check", PYTEST, cwd=project.path)
    project.write(TAMPERINGS[tampering])
    assert "is refused" in idle.cli(*complete, cwd=project.path, code=1).stderr
    project.write({"app.py": "def double(n):\n    return n + n\n"})
    assert "(checked)" in idle.cli(*complete, cwd=project.path).stdout
