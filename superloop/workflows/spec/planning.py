"""Plans a `spec` run: evaluates the task, settles what is unknown, and splits the task into subtasks."""

from dataclasses import replace
from typing import Any

from superloop.workflow import Flow, Question, Remark, Role
from superloop.workflow.unstable import one_line, worth_saying
from superloop.workflows.spec import graph, reports
from superloop.workflows.spec.answers import Evaluation, Plan, SingleSubtask, SmallTask
from superloop.workflows.spec.artifact_type import ArtifactType as Type
from superloop.workflows.spec.brief import Brief
from superloop.workflows.spec.consulting import consult
from superloop.workflows.spec.fault import Fault, Marker
from superloop.workflows.spec.roles import EVALUATION, MAIN, PERFECT, SPLIT
from superloop.workflows.spec.state import SpecState

ANSWER, ASSUME = "answer", "assume"
CHOICES = {
    ANSWER: "settle it in your own words, with --note",
    ASSUME: "let the agents take the smallest reasonable reading, and list what they assumed",
}


def plan(flow: Flow, state: SpecState, brief: Brief) -> tuple[Brief, list[graph.Subtask]]:
    """Returns the final brief and the subtasks. A role is not called for what an earlier one has decided."""
    small = brief.project.small_task
    single: SingleSubtask | None
    if small and _passes(state, small) and not _is_configured(state, EVALUATION):
        state.summarise(evaluation_gate=reports.evaluation(small, 0, passed=True))
        single, why = small, f"The task is small. {_scores(state, small)}"
    else:
        brief, judged = _evaluate(flow, state, brief)
        single, why = judged.single_subtask, _scores(state, judged)
    if brief.plan:
        flow.remark(Remark.ASSUMPTION, *brief.plan.assumption_register, *brief.plan.autonomous_decisions)
        flow.remark(Remark.RISK, *brief.plan.risk_notes)

    # An open change has tasks already, which only taskSplit matches with subtasks.
    may_skip = brief.change.is_new and not _is_configured(state, SPLIT)
    if single and may_skip and (whole := graph.whole(single, brief.criteria)):
        state.route(MAIN, why)
        return brief, [whole]
    state.route(SPLIT.name, why)
    return brief, consult(
        state, "split", SPLIT, lambda _, it: graph.subtasks_of(it.tasks, brief.criteria), brief=brief
    )


def _evaluate(flow: Flow, state: SpecState, brief: Brief) -> tuple[Brief, Evaluation]:
    """Has the task filled out until it is good enough to work from. Only the scores decide."""

    def reported(step: str, plan: Plan) -> Plan:
        state.report(step, Type.PLANNING, reports.planning(plan), "The task, filled out.")
        return plan

    state.route(EVALUATION.name, f"The change {brief.change.id} is open.")
    while True:
        state.evaluations = n = state.evaluations + 1
        judged = consult(state, f"evaluation-{n}", EVALUATION, lambda _, it: it, brief=brief)
        passed, scores = _passes(state, judged), _scores(state, judged)
        state.summarise(evaluation_gate=reports.evaluation(judged, n, passed=passed))
        if not passed and n == state.limits.max_iterations:
            said = one_line(" ".join([judged.reason, *judged.missing_fields, *judged.blocking_unknowns]), 400)
            raise Fault(Marker.EVALUATION_MAX_LOOP, f"No evaluation of {n} passed. {scores} {said}")
        if flow.version >= 2:
            brief = _settle(flow, f"evaluation-{n}/unknowns", brief, judged.blocking_unknowns)
        if passed:
            return brief, judged
        state.route(PERFECT.name, scores, positive=False)
        filled = consult(state, f"perfect-{n}", PERFECT, reported, brief=brief, judged=judged)
        brief = replace(brief, plan=filled)
        state.criteria = brief.criteria
        state.route(EVALUATION.name, "The task is filled out.")


def _settle(flow: Flow, step: str, brief: Brief, found: list[str]) -> Brief:
    """Asks the user about new unknowns. If the run is autonomous, or the user said so, they are assumed."""
    known = {*brief.unsettled, *(unknown for asked, _ in brief.settled for unknown in asked)}
    if not (unknowns := [each for each in worth_saying(found) if each not in known]):
        return brief
    if not (flow.settings.autonomous or brief.unsettled):
        more = f" (and {len(unknowns) - 1} more)" if unknowns[1:] else ""
        listed = "".join(f"\n- {each}" for each in unknowns) if more else ""
        text = f"The task leaves this open: {unknowns[0]}{more}\n{listed}".strip()
        choice = flow.ask(step, Question(text=text, choices=CHOICES, needs_note=[ANSWER]))
        if choice.note.strip():
            brief = replace(brief, settled=(*brief.settled, (unknowns, choice.note)))
            flow.remark(Remark.DECISION, f"{' '.join(unknowns)} Your answer: {choice.note}")
        if choice.key == ANSWER:
            return brief
    flow.remark(Remark.ASSUMPTION, *(f"Left to the agents: {each}" for each in unknowns))
    return replace(brief, unsettled=(*brief.unsettled, *unknowns))


def _is_configured(state: SpecState, role: Role[Any]) -> bool:
    """Returns True if the user has chosen an agent or an artifact for a role, and so wants it called."""
    own = state.flow.settings.roles.get(role.name.lower())
    return bool((own and own.agent) or state.limits.required_artifacts.of(role.name))


def _passes(state: SpecState, judged: Evaluation | SmallTask) -> bool:
    limits = state.limits
    is_feasible = judged.feasibility_score >= limits.feasibility_score
    return is_feasible and judged.completeness_score >= limits.completeness_score


def _scores(state: SpecState, judged: Evaluation | SmallTask) -> str:
    return (
        f"Feasibility is {judged.feasibility_score:g} and completeness {judged.completeness_score:g}; "
        f"{state.limits.feasibility_score} and {state.limits.completeness_score} pass."
    )
