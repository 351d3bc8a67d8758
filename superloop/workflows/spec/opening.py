"""Begins a `spec` run: parses the goal, has the project studied, and opens the change."""

from superloop.workflow import Flow, ProjectTests
from superloop.workflow.unstable import one_line
from superloop.workflows.spec import openspec, reports
from superloop.workflows.spec.answers import Project
from superloop.workflows.spec.artifact_type import ArtifactType as Type
from superloop.workflows.spec.brief import Brief
from superloop.workflows.spec.consulting import consult
from superloop.workflows.spec.fault import Fault, Marker
from superloop.workflows.spec.intake import Intake, intake_of
from superloop.workflows.spec.openspec import Change, Survey
from superloop.workflows.spec.roles import INIT
from superloop.workflows.spec.state import SpecState


def parse_goal(flow: Flow, state: SpecState) -> Intake:
    intake = intake_of(flow.goal, as_markdown=flow.version >= 2)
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
        why = "OpenSpec's config points to a store. A run can deliver only to its own repository."
        raise Fault(Marker.OPENSPEC_NOT_INITIALIZED, why)
    if not (located := flow.edit("openspec/locate", [openspec.LOCATE], "")).passed:
        why = f"Neither openspec nor npx is on PATH. Install Node.js, or `npm install -g {openspec.PACKAGE}`."
        raise Fault(Marker.OPENSPEC_NOT_INITIALIZED, why)
    before = flow.baseline("baseline", flow.settings.check)

    def reported(step: str, project: Project) -> Project:
        state.report(step, Type.INIT_REPORT, project.model_dump(mode="json"), "The project, as it was found.")
        return project

    state.route(INIT.name, "The intake has a goal.")
    project = consult(state, "init", INIT, reported, intake=intake, before=before, found=found)

    tests = _project_tests(flow, project)  # while an in-place run's folder is still as it was

    state.route("openspec-change-context", "The project is known.")
    name = openspec.change_id(found, intake.openspec_intent, project.change_id, intake.primary_goal)
    change = Change(name, openspec.program(located), found)
    _create(flow, change)
    valid = not found.specs or flow.edit("openspec/validate-specs", [change.validate_specs], "").passed
    brief = Brief(intake, before, project, change, specs_were_valid=valid, tests=tests)
    state.places, state.criteria = change.places, brief.criteria
    state.summarise(openspec_context_summary=reports.context(brief))
    state.report("context", Type.OPENSPEC_CHANGE_CONTEXT, reports.context(brief), f"The change {name}.")
    return brief


def _project_tests(flow: Flow, project: Project) -> ProjectTests:
    if flow.version < 2 or (flow.settings.trust_checks and flow.settings.check):
        return ProjectTests()
    return flow.suite("suite", project.test_commands)


def _create(flow: Flow, change: Change) -> None:
    start = flow.commit
    made = flow.edit("openspec/new-change", change.create, f"Open the OpenSpec change {change.id}")
    if not made.passed:
        why = f"OpenSpec could not open the change {change.id}: {one_line(made.failed[0].output, 400)}"
        raise Fault(Marker.OPENSPEC_NOT_INITIALIZED, why)
    if change.is_new and flow.commit == start:
        why = f"Git does not keep {change.folder}. Take openspec/ out of .gitignore."
        raise Fault(Marker.OPENSPEC_NOT_INITIALIZED, why)
