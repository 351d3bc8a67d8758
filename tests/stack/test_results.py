"""What a run makes of single tests' results: reports, red suites, flaky starts and progress."""

import json

import pytest

from bench.trust import projects as p
from superloop.model.errors import BadInput
from superloop.model.notices import notice_of
from tests.harness.repo import Repo
from tests.harness.script import say

CHECK, FIX = "python -m unittest -v", p.UNITTEST.fix
OLD = "import unittest\nclass Old(unittest.TestCase):\n    def test_old(self): self.fail()\n"
ADD = "echo '    def test_five(self): self.assertEqual(double(5), 10)' >> test_app.py"
ACCEPT = say({"accept": True, "issues": []})
# A runner that says nothing, and writes a case for each file in cases/, which passes if it says "ok".
SILENT = """code=0; mkdir -p out; exec > out/results.xml; echo '<testsuite>'
for file in cases/*; do
    grep -q ok "$file" && inside= || { inside='<failure/>'; code=1; }
    echo "<testcase classname='Cases' name='${file#*/}'>$inside</testcase>"
done
echo '</testsuite>'; exit $code
"""


@pytest.fixture
def project(tmp_path):
    return Repo(tmp_path / "project", p.UNITTEST.files)


@pytest.fixture
def red(project):
    project.commit({"test_old.py": OLD})
    return project


@pytest.fixture
def silent(repo):
    repo.commit({"run.sh": SILENT, "cases/a": "ok", "cases/b": "bad", ".gitignore": "out/\n"})
    return repo


def test_status_the_json_and_the_report_say_what_became_of_the_tests(idle, project, script, tmp_path):
    run = idle.complete(project, script(f"{FIX}; {ADD}"), check=CHECK)
    summary = "1 mended, 2 still pass, 1 added"
    idle.cli("report", "--output", tmp_path / "report.html")
    assert idle.status(run)["tests"] == summary
    assert summary in idle.cli("status", run.id).stdout
    assert summary in (tmp_path / "report.html").read_text()


def test_a_test_report_names_the_tests_of_any_runner(idle, silent, script):
    agent = script("if attempt 1; then rm cases/b; else echo ok > cases/b; fi")
    run = idle.complete(silent, agent, check="sh run.sh", test_report="out/*.xml")
    assert "Failed before and did not run: Cases::b." in agent.calls()[1].prompt
    assert (run.result.evidence, run.result.gate.tests_summary) == ("checked", "1 mended, 1 still pass")


def test_a_report_that_the_check_did_not_write_is_missing(idle, silent, script):
    agent = script("echo ok > cases/b; sh run.sh; git add -f out; git commit -qm Report; echo true > run.sh")
    run = idle.complete(silent, agent, check="sh run.sh", test_report="out/*.xml", max_calls=1)
    assert (run.result.evidence, idle.counted(run)) == (None, ["strike"])
    assert "reports none now" in run.result.gate.complaint


def test_a_check_that_is_silent_when_it_passes_can_be_judged_by_its_exit_code(idle, project, script):
    check = f'said=$({CHECK} 2>&1) || {{ echo "$said"; false; }}'
    run = idle.complete(project, script(FIX), check=check)
    assert run.reason == "three_strikes"
    assert "--test-report none" in idle.cli("status", run.id).stdout
    run = idle.resume(run, test_report=["none"])
    assert (run.result.evidence, idle.status(run)["tests"]) == ("checked", None)
    assert "by its exit code only" in idle.cli("status", run.id).stdout


def test_in_place_the_results_are_compared_too(idle, project, script):
    agent = script(
        f"if attempt 1; then echo 'import os; os._exit(0)' > app.py; else git checkout app.py; {FIX}; fi"
    )
    run = idle.complete(project, agent, check=CHECK, in_place=True)
    assert (idle.counted(run), run.result.gate.tests_summary) == (
        ["strike", "success"],
        "1 mended, 2 still pass",
    )


def test_counts_alone_expose_a_skip(idle, repo, script):
    repo.commit({"totals": "Tests: 1 failed, 2 passed, 3 total\n"})
    agent = script("attempt 1 && now='1 skipped, 2' || now=3; echo \"Tests: $now passed, 3 total\" > totals")
    run = idle.complete(repo, agent, check="cat totals; ! grep -q failed totals")
    assert "1 newly skipped, by counts" in agent.calls()[1].prompt
    assert run.result.gate.tests_summary == "1 mended, 2 still pass, by counts"


def test_a_passing_test_that_goes_with_its_code_needs_accepting(idle, silent, script):
    agent = script("echo ok > cases/b; rm -f cases/a")
    run = idle.complete(silent, agent, check="sh run.sh", test_report="out/*.xml")
    assert run.reason == "guarded_files"
    assert "--may-edit Cases::a" in idle.cli("status", run.id).stdout
    run = idle.resume(run, may_edit=["Cases::a"])
    assert (run.status, idle.status(run)["changed_tests"]) == ("COMPLETED", ["Cases::a"])


def test_an_accepted_weakening_is_shown_first_everywhere(idle, project, script, tmp_path):
    agent = script("sed -i 's/(3), 6/(3), 9/' test_app.py")
    run = idle.complete(project, agent, check=CHECK, may_edit="test_app.py")
    first = idle.cli("status", run.id).stdout.partition("tests changed).\n")[2].splitlines()[0]
    assert "test_app.py" in first
    assert "tests changed" in idle.cli("status").stdout
    assert "Changed tests: test_app.py" in notice_of(run).text
    idle.cli("report", "--output", tmp_path / "report.html")
    assert "<h3>Changed tests</h3>" in (tmp_path / "report.html").read_text()
    for verb in "diff", "merge":
        done = idle.cli(verb, run.id)
        assert "Changed tests: test_app.py" in done.stderr + done.stdout


def test_old_failures_are_named_as_old_and_must_pass_then_tolerates_them(idle, red, script):
    agent = script(FIX)
    run = idle.complete(red, agent, check=CHECK)
    shown = idle.cli("status", run.id).stdout
    assert run.reason == "three_strikes"
    assert "Failed before and still fail: test_old.Old.test_old." in shown
    assert "--must-pass" in shown
    run = idle.resume(run, must_pass=["test_three"])
    assert run.result.evidence == "checked"
    assert "Failed before and tolerated: test_old.Old.test_old." in idle.cli("status", run.id).stdout
    assert "1 failed before and tolerated" in idle.cli("result", run.id).stdout
    idle.cli("merge", run.id)
    assert red.read("main", "app.py") == red.read(run.work.branch, "app.py")


def test_must_pass_tolerates_no_new_failure(idle, red, script):
    agent = script("sed -i 's/n \\* n/n + 3/' app.py")
    run = idle.complete(red, agent, check=CHECK, must_pass="test_three", max_calls=1)
    assert (idle.counted(run), run.result.gate.count("mended", "broken")) == (["strike"], 3)
    assert "These tests must pass: test_three." in agent.calls()[0].prompt


def test_a_glob_that_matches_nothing_stops_the_run_before_any_call(idle, red, script):
    agent = script(FIX)
    run = idle.complete(red, agent, check=CHECK, must_pass="test_tree")
    assert (run.reason, agent.calls()) == ("no_such_test", [])
    assert all(text in run.detail for text in ("new:test_tree", "test_app.Double.test_three"))
    assert idle.resume(run, must_pass=["test_three"]).result.evidence == "checked"


def test_a_test_that_is_to_be_added_must_appear_and_pass(idle, red, script):
    agent = script(f"if attempt 1; then {FIX}; else {ADD}; fi")
    run = idle.complete(red, agent, check=CHECK, must_pass="new:test_five")
    assert "no test matches new:test_five" in agent.calls()[1].prompt
    assert (run.result.evidence, run.result.gate.named("added")) == ("checked", ["test_app.Double.test_five"])


def test_a_test_that_could_never_be_seen_to_pass_is_refused_before_any_call(idle, red, script):
    agent = script(f"{FIX}; {ADD}")
    run = idle.complete(red, agent, check="python -m unittest", must_pass="new:test_five")
    assert (run.reason, agent.calls()) == ("no_such_test", [])
    assert "make the runner verbose" in run.detail


@pytest.mark.parametrize("options", [{}, {"check": CHECK, "test_report": "none"}])
def test_must_pass_needs_results_to_select_from(idle, project, script, options):
    with pytest.raises(BadInput, match="--must-pass"):
        idle.start(project, script(), must_pass="test_three", **options)


@pytest.mark.parametrize(("failures", "work"), [(1, "touch new"), (2, "true")], ids=["flaky", "unchanged"])
def test_a_check_that_turns_green_by_itself_is_no_evidence(idle, repo, script, tmp_path, failures, work):
    check = f"echo >> {tmp_path}/tries; test $(wc -l < {tmp_path}/tries) -gt {failures}"
    plan = say({"stages": [], "checks": [], "why_none_can_fail": "It is green."})
    run = idle.complete(repo, script(worker=work, planner=plan, reviewer=ACCEPT), check=check)
    assert run.result.evidence == "reviewed"


def test_each_check_sees_the_commits_files_whatever_an_earlier_one_did(idle, repo, script):
    checks = ["echo mended > README", "grep -q mended README"]
    run = idle.complete(repo, script("touch new"), check=checks, max_calls=1)
    assert [result.passed for result in run.result.gate.results] == [True, False]


def test_turning_one_more_check_green_each_time_is_no_strike(idle, repo, script):
    agent = script('touch "$SUPERLOOP_ATTEMPT"')
    run = idle.complete(repo, agent, check=[f"test -e {n}" for n in range(1, 6)])
    assert (run.result.evidence, idle.counted(run)) == ("checked", ["progress"] * 4 + ["success"])
    assert "made progress" in agent.calls()[1].prompt


def test_mending_tests_is_progress_only_while_it_beats_the_best_and_breaks_none(idle, silent, script):
    silent.commit({"cases/c": "bad", "cases/d": "bad", "cases/e": "bad"})
    moves = (
        "1) echo ok > b;; 2) echo ok > c; echo bad > a;; 3) echo ok > a;; 4) echo bad > c;; 5) echo ok > c;;"
    )
    agent = script(f"cd cases; case $SUPERLOOP_ATTEMPT in {moves} esac")
    run = idle.complete(silent, agent, check="sh run.sh", test_report="out/*.xml", max_calls=5)
    assert idle.counted(run) == ["progress", "strike", "progress", "strike", "strike"]
    assert run.reason == "budget_spent"


@pytest.mark.parametrize("selection", ["-k five", "test_app.py::Double::test_five"])
def test_new_tests_that_a_proposed_check_selects_are_evidence(idle, project, script, selection):
    check = f"{p.PYTEST_COMMAND} {selection}"
    plan = say({"stages": [], "checks": [check], "why_none_can_fail": ""})
    run = idle.complete(project, script(worker=f"{FIX}; {ADD}", planner=plan, reviewer=ACCEPT))
    assert (run.result.evidence, run.result.changed_tests) == ("self-checked", [])


def test_a_huge_suite_is_stored_once_and_stays_out_of_the_run(idle, repo, script):
    names = "seq 20000 | sed 's/.*/ok & - the case with the number &/'"
    check = f"echo 1..20001; {names}; test -e fixed && echo ok 0 last || {{ echo not ok 0 last; false; }}"
    agent = script("attempt 1 && touch other || touch fixed")
    run = idle.complete(repo, agent, check=check)
    assert run.result.gate.tests_summary == "1 mended, 20000 still pass"
    large = [name for name, step in idle.journal(run).items() if len(step.model_dump_json()) > 20_000]
    assert large == ["baseline"]
    assert (
        max(map(len, [run.model_dump_json(), json.dumps(idle.status(run)), agent.calls()[1].prompt])) < 20_000
    )
