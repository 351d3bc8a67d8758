"""Adds steps after any workflow's last, for what a person did too late for the workflow's own steps."""

from superloop.model.display import Remark
from superloop.model.journal import StepKind
from superloop.model.question import Question
from superloop.model.run_parts import FollowUp
from superloop.model.status import Evidence
from superloop.workflow.evidence import Trace, adopted_evidence
from superloop.workflow.flow import Flow
from superloop.workflow.prompts import SHARED
from superloop.workflow.requests import AskAgent, Complete, RunCommands
from superloop.workflow.role import Role
from superloop.workflow.verdict import Verdict

WORKER = Role("worker", SHARED / "follow-up.md.j2", str, writes=True)
REVIEWER = Role(
    "reviewer",
    SHARED / "follow-up-review.md.j2",
    Verdict,
    reviews=True,
    approves=lambda verdict: verdict.accept,
)


def follow_up(flow: Flow, trace: Trace, kind: FollowUp, name: str, outcome: Complete) -> Complete:
    """Has an agent act on new notes, or gates edits by hand. The work then earns its evidence anew."""
    if flow.evidence is Evidence.ACCEPTED and not adopted_evidence(trace, flow.commit):
        return outcome if kind is FollowUp.EDITS else _with_new_acceptance(flow, name, outcome)
    requests = [request for request, _ in trace]
    gates = [each for each in requests if isinstance(each, RunCommands) and each.kind is StepKind.GATE]
    commands = [*dict.fromkeys([*flow.settings.check, *(gates[-1].commands if gates else [])])]
    was_reviewed = any(isinstance(each, AskAgent) and each.role.approves for each in requests)
    before = flow.commit

    def complaint_about(step: str, answer: str, author: str) -> str | None:
        gate = flow.gate(f"{step}/gate", commands, reviewed=True, author=author)
        if not gate.passed:
            return gate.complaint
        if flow.evidence and not (was_reviewed and flow.commit != before):
            return None
        verdict = flow.agent(f"{step}/review", REVIEWER, answer=answer, gate=gate)
        if not verdict.accept:
            return verdict.complaint
        flow.remark(Remark.SUGGESTION, *verdict.advice)
        return None

    complaint = None
    if kind is FollowUp.EDITS:
        complaint = complaint_about(f"{name}/edits", outcome.answer, author=f"{name}/edits/gate")
        if not complaint:
            return outcome
    said = flow.agent(name, WORKER, answer=outcome.answer, commands=commands, complaint=complaint)
    answer = f"{outcome.answer}\n\n{said}".strip()
    if complaint := complaint_about(name, answer, author=name):
        flow.strike(name, complaint)
    return Complete(answer)


def _with_new_acceptance(flow: Flow, name: str, outcome: Complete) -> Complete:
    """A person has accepted the work in answer to a question, so no check can stand in for them."""
    said = flow.agent(name, WORKER, answer=outcome.answer, commands=[], complaint=None)
    text = f"An agent has acted on your note since you accepted the work. Do you accept it now?\n\n{said}"
    question = Question(text=text, choices={"accept": "complete the run with the work as it is"})
    flow.ask(f"{name}/accept", question, accepts="accept")
    return Complete(f"{outcome.answer}\n\n{said}".strip())
