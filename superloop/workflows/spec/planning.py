"""Plans a `spec` run: parses the goal, opens the change, evaluates the task, and splits it into subtasks."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from superloop.workflow import Flow, Role, one_line
from superloop.workflows.spec import graph, openspec, reports
from superloop.workflows.spec.answers import Plan, Project, Scored
from superloop.workflows.spec.artifact_type import ArtifactType as Type
from superloop.workflows.spec.brief import Brief
from superloop.workflows.spec.fault import Fault, Marker
from superloop.workflows.spec.intake import Intake, intake_of
from superloop.workflows.spec.openspec import Change, Survey
from superloop.workflows.spec.roles import EVALUATION, INIT, PERFECT, SPLIT
from superloop.workflows.spec.state import SpecState

A = TypeVar("A", bound=Scored)
T = TypeVar("T")
ASKS = 3


def take_in(flow: Flow, state: SpecState) -> Intake:
    intake = intake_of(flow.goal)
    state.criteria, state.holder = intake.criteria, "prompt-intake"
    state.summarise(prompt_intake_summary=reports.intake(intake))
    state.report("intake", Type.PROMPT_INTAKE, reports.intake(intake), "The goal, taken apart.")
    if not any(map(str.isalnum, intake.primary_goal)):
        why = 'The text does not say what should be done. Add "Goal: ..." to it.'
        raise Fault(Marker.PROMPT_INTAKE_INCOMPLETE, why)
    return intake


def open_change(flow: Flow, state: SpecState, intake: Intake) -> Brief:
    """Has the project studied, and opens the change. Checks that need no agent come before one is paid."""
    found = flow.act("openspec/survey", Survey, lambda workdir: openspec.survey(workdir, flow.base))
    if found.in_a_store:
        why = "openspec/config.yaml points to a store. A run can deliver only to its own repository."
        raise Fault(Marker.OPENSPEC_NOT_INITIALIZED, why)
    if not (located := flow.edit("openspec/locate", [openspec.LOCATE], "")).passed:
        why = f"Neither openspec nor npx is on PATH. Install Node.js, or `npm install -g {openspec.PACKAGE}`."
        raise Fault(Marker.OPENSPEC_NOT_INITIALIZED, why)
    before = flow.baseline("baseline", flow.settings.check)

    def reported(step: str, project: Project) -> Project:
        state.report(step, Type.INIT_REPORT, project.model_dump(mode="json"), "The project, as it was found.")
        return project

    state.route(INIT.name, "The intake has a goal.")
    project = _consult(flow, state, "init", INIT, reported, intake=intake, before=before, found=found)

    state.route("openspec-change-context", "The project is known.")
    name = openspec.change_id(found, intake.openspec_intent, project.change_id, intake.primary_goal)
    change = Change(name, openspec.program(located), found)
    _create(flow, change)
    valid = not found.specs or flow.edit("openspec/validate-specs", [change.validate_specs], "").passed
    brief = Brief(intake, before, project, change, specs_were_valid=valid)
    state.places, state.criteria = change.places, brief.criteria
    state.summarise(openspec_context_summary=reports.context(brief))
    state.report("context", Type.OPENSPEC_CHANGE_CONTEXT, reports.context(brief), f"The change {name}.")
    return brief


def evaluate(flow: Flow, state: SpecState, brief: Brief) -> Brief:
    """Returns the brief once it is good enough to work from. Only the scores decide."""
    limits = state.limits

    def reported(step: str, plan: Plan) -> Plan:
        state.report(step, Type.PLANNING, reports.planning(plan), "The task, filled out.")
        return plan

    state.route(EVALUATION.name, f"The change {brief.change.id} is open.")
    while True:
        state.evaluations = n = state.evaluations + 1
        judged = _consult(flow, state, f"evaluation-{n}", EVALUATION, lambda _, it: it, brief=brief)
        feasible, complete = judged.feasibility_score, judged.completeness_score
        passed = feasible >= limits.feasibility_score and complete >= limits.completeness_score
        state.summarise(evaluation_gate=reports.evaluation(judged, n, passed=passed))
        scores = (
            f"Feasibility is {feasible:g} and completeness {complete:g}; "
            f"{limits.feasibility_score} and {limits.completeness_score} pass."
        )
        if passed:
            state.route(SPLIT.name, scores)
            return brief
        if n == limits.max_iterations:
            said = one_line(" ".join([judged.reason, *judged.missing_fields, *judged.blocking_unknowns]), 400)
            raise Fault(Marker.EVALUATION_MAX_LOOP, f"No evaluation of {n} passed. {scores} {said}")
        state.route(PERFECT.name, scores, positive=False)
        plan = _consult(flow, state, f"perfect-{n}", PERFECT, reported, brief=brief, judged=judged)
        brief = replace(brief, plan=plan)
        state.criteria = brief.criteria
        state.route(EVALUATION.name, "The task is filled out.")


def split(flow: Flow, state: SpecState, brief: Brief) -> list[graph.Subtask]:
    return _consult(
        flow, state, "split", SPLIT, lambda _, it: graph.subtasks_of(it.tasks, brief.criteria), brief=brief
    )


def _consult(
    flow: Flow, state: SpecState, name: str, role: Role[A], use: Callable[[str, A], T], **inputs: object
) -> T:
    """Asks a role until it gives an answer that can be used, and tells it what was wrong with the last."""
    fault = None
    for n in range(1, ASKS + 1):
        if fault:
            state.route(role.name, fault)
        step = f"{name}/try-{n}/{role.name}"
        answer = flow.agent(step, role, fault=fault, attempt=n, **inputs)
        try:
            result = use(step, answer)
            state.admit(step, role, answer)
        except Fault as found:
            fault = found
        else:
            return result
    assert fault
    raise fault


def _create(flow: Flow, change: Change) -> None:
    start = flow.commit
    made = flow.edit("openspec/new-change", change.create, f"Open the OpenSpec change {change.id}")
    if not made.passed:
        why = f"OpenSpec could not open the change {change.id}: {one_line(made.failed[0].output, 400)}"
        raise Fault(Marker.OPENSPEC_NOT_INITIALIZED, why)
    if change.is_new and flow.commit == start:
        why = f"Git does not keep {change.folder}. Take openspec/ out of .gitignore."
        raise Fault(Marker.OPENSPEC_NOT_INITIALIZED, why)
