"""The decisions of `plan`, `--best-of` and the examples, through the public test kit."""

import re
from pathlib import Path

import pytest

from superloop.workflow import Child, Evidence
from superloop.workflow.best_of import strongest
from superloop.workflow.testing import simulate
from tests.harness.family import part

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/workflows"
ACCEPT = {"accept": True, "issues": []}


def planning(*plans, verdicts=()):
    plans, verdicts = [*plans], [*verdicts]

    def agent(call):
        if call.role.name == "planner":
            return {"parts": plans.pop(0) if plans[1:] else plans[0]}
        if call.role.name == "reviewer":
            return verdicts.pop(0) if verdicts else ACCEPT
        named = re.match(r"Make the file (\w+)", call.goal)
        (call.folder / (named[1] if named else call.step)).touch()
        return "Done."

    return agent


def roles_of(result):
    return [call.role.name for call in result.calls]


def test_no_part_starts_before_a_person_approves():
    result = simulate("plan", "Go", planning([part("a")]))
    assert (result.status, result.reason, roles_of(result)) == ("BLOCKED", "question", ["planner"])
    result = simulate("plan", "Go", planning([part("a")]), choices={"plan-1/approve": "reject"})
    assert (result.status, result.reason, result.files) == ("FAILED", "not_approved", {})


def test_a_persons_note_gets_another_plan():
    choices = {"plan-1/approve": "change Call it b.", "plan-2/approve": "approve"}
    result = simulate("plan", "Go", planning([part("a")], [part("b")]), choices=choices)
    assert (result.evidence, [*result.files]) == ("self-checked", ["b"])
    assert "Call it b." in result.calls[1].prompt


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([], "no part"),
        ([part("a"), part("a")], "used twice"),
        ([part("a", "z")], "needs z"),
        ([part("a", "b"), part("b", "a")], "need each other"),
    ],
)
def test_a_plan_that_cannot_be_carried_out_is_struck(parts, cause):
    result = simulate("plan", "Go", planning(parts), autonomous=True)
    assert (result.reason, cause in result.detail, roles_of(result)) == (
        "three_strikes",
        True,
        ["planner"] * 3,
    )


def test_a_whole_that_the_reviewer_refuses_is_mended_and_reviewed_again():
    refusal = {"accept": False, "issues": ["The seam leaks."]}
    result = simulate("plan", "Go", planning([part("a"), part("b")], verdicts=[refusal]), autonomous=True)
    assert [call.step for call in result.calls[-3:]] == ["review", "mend", "mend/review"]
    assert (result.status, "The seam leaks" in result.calls[-2].prompt) == ("COMPLETED", True)


def test_a_whole_that_is_never_accepted_does_not_complete():
    refusals = [{"accept": False, "issues": ["No."]}] * 9
    result = simulate("plan", "Go", planning([part("a")], verdicts=refusals), autonomous=True)
    assert (result.status, result.evidence) == ("BLOCKED", None)


def test_evidence_ranks_candidates_before_any_reviewer_does():
    def child(name, evidence, *changed_tests):
        return Child(name=name, id=name, evidence=evidence, changed_tests=[*changed_tests])

    weak, edited = child("weak", Evidence.REVIEWED), child("edited", Evidence.CHECKED, "test_a.py")
    one, two = child("one", Evidence.CHECKED), child("two", Evidence.CHECKED)
    assert strongest([weak, edited, one, two]) == [one, two]
    assert strongest([weak, edited]) == [edited]


def test_a_comparison_that_names_no_candidate_is_asked_again():
    answers = iter([7, 2])

    def agent(call):
        if call.role.name == "reviewer":
            return {"why": "", "best": next(answers)}
        (call.folder / "done").write_text(call.folder.parent.name)
        return "Done."

    result = simulate("task", "Go", agent, check="test -f done", best_of=2)
    assert (result.evidence, result.files["done"]) == ("checked", result.calls[1].folder.parent.name)


def test_tests_first_refuses_a_test_that_passes_already():
    def agent(call):
        (call.folder / "check.sh").write_text("true")
        return {"command": "sh check.sh"}

    result = simulate(EXAMPLES / "tests_first.py", "Go", agent)
    assert (result.reason, roles_of(result)) == ("three_strikes", ["tester"] * 3)


def test_each_package_keeps_those_that_passed_when_one_fails():
    def agent(call):
        if "in packages/a," in call.goal:
            (call.folder / "packages/a/done").touch()
        return "Done."

    files, param = {"packages/a/x": "", "packages/b/x": ""}, {"check": "test -f {package}/done"}
    result = simulate(EXAMPLES / "each_package.py", "Go", agent, files=files, param=param)
    assert (result.reason, "packages/b" in result.detail) == ("not_everywhere", True)
    assert "packages/a/done" in result.files


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("import time; flow.run(f'r{time.time_ns()}', [])", "replays differently"),
        ("flow.start('c', 'Go', workflow='other.py')", "its parent's own file"),
        ("return flow.complete('')", "The last `gate` must"),
        ("flow.gate('g', []); return flow.complete('')", "no role has approved"),
        ("flow.start('c', ' ')", "must hold some text"),
        ("flow.merge('m', Child(name='c', id='c'))", "has not ended"),
        ("flow.run('r', 'true')", "expected a list"),
        ("flow.run('r', []); flow.run('r', [])", "used twice"),
        ("flow.agent('a', Role('other', 'Go', str))", "not among the workflow's `roles`"),
        ("return flow.fail('undeclared', 'No.')", "does not declare"),
        ("[flow.act(f'a{n}', int, lambda work: 1) for n in range(9)]", "5 steps"),
        ("[flow.start(f'c{n}', 'Go', checks=['test -f done']) for n in range(3)]", "2 children"),
    ],
)
def test_a_mistake_in_a_workflow_is_named_with_its_line(tmp_path, monkeypatch, body, cause):
    monkeypatch.setattr("superloop.workflow.definition.MOST_STEPS", 5)
    monkeypatch.setattr("superloop.workflow.flow.MOST_CHILDREN", 2)
    source = f"from superloop.workflow import *\ndef main(flow): {body}\nWORKFLOW = Workflow(main, [])\n"
    (tmp_path / "own.py").write_text(source)
    result = simulate(tmp_path / "own.py", "Go", lambda call: (call.folder / "done").touch() or "Done.")
    assert (result.reason, "own.py, line 2" in result.detail, cause in result.detail) == (
        "replay_failed",
        True,
        True,
    ), result.detail


def test_an_unknown_option_is_refused():
    with pytest.raises(TypeError, match="chek is not an option"):
        simulate("task", "Go", str, chek="true")


def test_the_manuals_workflow_passes_the_manuals_test(tmp_path, monkeypatch):
    flow, test = re.findall(r"```python\n(.*?)```", (ROOT / "docs/own-workflows.md").read_text(), re.S)
    monkeypatch.chdir(tmp_path)
    Path("flow.py").write_text(flow)
    exec(test, names := {})
    assert "The cause: It is missing." in names["result"].calls[1].prompt


@pytest.mark.parametrize(("tidy", "evidence"), [("true", "accepted"), ("rm README", None)])
def test_an_acceptance_lapses_when_a_later_step_changes_the_files(tmp_path, tidy, evidence):
    (tmp_path / "own.py").write_text(f"""from superloop.workflow import *
def main(flow):
    flow.ask("ask", Question(text="Good?", choices={{"yes": "It is."}}), accepts="yes")
    flow.edit("tidy", ["{tidy}"], "Tidy")
    return flow.complete("Done.")
WORKFLOW = Workflow(main, [])""")
    result = simulate(tmp_path / "own.py", "Go", str, files={"README": ""}, choices={"ask": "yes"})
    assert result.evidence == evidence
