"""A workflow completes only on what its journal proves, whatever it says itself."""

from dataclasses import replace

import pytest

from superloop.model.journal import StepKind
from superloop.workflow import Answer, Question, Role, Workflow, registry
from superloop.workflow.blame import ReplayFailed
from superloop.workflow.simulation import Simulation

DONE = "test -f done"
QUESTION = Question(text="Good enough?", choices={"yes": "it is", "no": "it is not"})


class Opinion(Answer):
    key: str


@pytest.fixture
def roles(tmp_path):
    (template := tmp_path / "role.md.j2").write_text("{{ goal }}")
    worker = Role("worker", template, str, writes=True)
    return worker, Role("reviewer", template, Opinion, reviews=True, approves=lambda it: it.key == "yes")


@pytest.fixture
def simulate(tmp_path):
    """The agent of a step answers with the step's name, so a step called `yes` approves."""

    def agent(call):
        if call.role.writes:
            (call.folder / "done").write_text(call.step)
        return "Done." if call.role.answer is str else {"key": call.step}

    return lambda **settings: Simulation(
        tmp_path, "Do it", agent, choices={"ask": "yes", "refuse": "no"}, **settings
    )


def workflow_of(roles, steps):
    worker, reviewer = roles
    calls = {
        "baseline": lambda flow: flow.baseline("baseline", [DONE]),
        "run-before": lambda flow: flow.run("run-before", [DONE]),
        "work": lambda flow: flow.agent("work", worker),
        "more": lambda flow: flow.agent("more", worker),
        "run": lambda flow: flow.run("run", [DONE]),
        "gate": lambda flow: flow.gate("gate", [DONE]),
        "other-gate": lambda flow: flow.gate("gate", ["true"]),
        "wider-gate": lambda flow: flow.gate("gate", [DONE, "false"]),
        "yes": lambda flow: flow.agent("yes", reviewer),
        "no": lambda flow: flow.agent("no", reviewer),
        "own-yes": lambda flow: flow.agent("yes", replace(reviewer, writes=True)),
        "role-person": lambda flow: flow.agent("yes", replace(reviewer, name="person", approves=None)),
        "ask": lambda flow: flow.ask("ask", QUESTION, accepts="yes"),
        "refuse": lambda flow: flow.ask("refuse", QUESTION, accepts="yes"),
    }

    def body(flow):
        for step in steps.split():
            calls[step](flow)
        return flow.complete("Done.")

    return Workflow(body, roles)


@pytest.mark.parametrize(
    ("steps", "check", "evidence"),
    [
        ("baseline work gate", [DONE], "checked"),
        ("baseline work gate yes", [], "self-checked"),
        ("work gate yes", [], "reviewed"),
        ("work ask", [DONE], "accepted"),
    ],
)
def test_the_evidence_follows_from_the_steps(simulate, roles, steps, check, evidence):
    assert simulate(check=check).play(workflow_of(roles, steps)).evidence == evidence


@pytest.mark.parametrize(
    ("steps", "check"),
    [
        ("work yes", []),  # no gate
        ("baseline work run", [DONE]),  # commands that are no gate
        ("run-before work gate", [DONE]),  # commands that are no baseline
        ("baseline work other-gate", [DONE]),  # a gate without the user's check
        ("baseline work wider-gate", [DONE]),  # a gate that failed
        ("baseline work gate more", [DONE]),  # a gate on an earlier commit
        ("work gate no", []),
        ("work gate yes no", []),
        ("work yes more gate", []),  # an approval of earlier work
        ("own-yes gate", []),  # an approval by the author
        ("work role-person", []),
        ("work refuse", []),
        ("ask work", []),
    ],
)
def test_a_workflows_word_completes_nothing(simulate, roles, steps, check):
    with pytest.raises(ReplayFailed, match="without evidence"):
        simulate(check=check).play(workflow_of(roles, steps))


@pytest.mark.parametrize(("has_digest", "fault"), [(True, "gate is not what"), (False, "without evidence")])
def test_a_command_that_is_added_to_a_stored_gate_is_not_taken_for_passed(simulate, roles, has_digest, fault):
    played = simulate(check=[DONE])
    played.play(workflow_of(roles, "baseline work gate"))
    if not has_digest:  # as in format 1
        played.journal["gate"].digest = None
    with pytest.raises(ReplayFailed, match=fault):
        played.play(workflow_of(roles, "baseline work wider-gate"))


def test_an_agents_stored_answer_is_never_taken_for_a_persons(simulate, roles):
    played = simulate()
    played.play(workflow_of(roles, "work ask"))
    played.journal["ask"].kind, played.journal["ask"].digest = StepKind.AGENT, None
    with pytest.raises(ReplayFailed, match="ask is not what"):
        played.play(workflow_of(roles, "work ask"))


def test_a_workflow_fails_only_for_a_reason_that_it_declares(simulate):
    failing = Workflow(lambda flow: flow.fail("too_hard", "It is."), roles=[], reasons=["too_hard"])
    assert simulate().play(failing).instruction.reason == "too_hard"
    with pytest.raises(ReplayFailed, match="does not declare"):
        simulate().play(replace(failing, reasons=[]))


def test_task_sends_work_back_until_its_check_passes_and_stops_at_three_strikes(tmp_path):
    def second_time_lucky(call):
        (call.folder / ("done" if (call.folder / "half").exists() else "half")).touch()
        return "Done."

    played = Simulation(tmp_path, "Do it", second_time_lucky, check=DONE)
    assert (played.play(registry.get("task")).evidence, len(played.calls)) == ("checked", 2)
    idle = Simulation(tmp_path, "Do it", lambda call: "Done.", check=DONE)
    assert (idle.play(registry.get("task")).instruction.reason, len(idle.calls)) == ("three_strikes", 3)


@pytest.mark.parametrize(("pass_score", "evidence"), [(7, "reviewed"), (8, None)])
def test_review_goes_by_its_own_option(tmp_path, pass_score, evidence):
    def agent(call):
        return "Done." if call.role.writes else {"score": 7, "issues": ["One"], "suggestions": []}

    played = Simulation(tmp_path, "Do it", agent, pass_score=pass_score)
    assert played.play(registry.get("review")).evidence == evidence
    assert f"gives it {pass_score} or more" in played.calls[0].prompt


def test_once_a_baseline_has_changed_no_stored_result_is_taken_for_a_step_that_comes_by_another_way(
    simulate, roles
):
    played = simulate(check=[DONE])
    played.play(workflow_of(roles, "baseline work run gate"))
    for name in ("work", "run", "gate"):
        played.journal[name].in_doubt = True
    assert played.play(workflow_of(roles, "baseline work more run gate")).evidence == "checked"
    assert [len(played.journal[name].attempts) for name in ("work", "run", "gate")] == [1, 2, 2]


def test_a_run_keeps_to_the_version_with_which_it_began(roles, simulate):
    def body(flow):
        flow.baseline("baseline", [DONE])
        if flow.version >= 2:
            flow.run("added", ["true"])
        flow.agent("work", roles[0])
        flow.gate("gate", [DONE])
        return flow.complete("Done.")

    old, new = simulate(check=[DONE]), simulate(check=[DONE])
    old.play(Workflow(body, roles))
    assert old.play(Workflow(body, roles, version=2)).evidence
    assert new.play(Workflow(body, roles, version=2)).evidence
    assert {*new.journal} - {*old.journal} == {"added"}
