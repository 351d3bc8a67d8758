"""One agent works until the checks pass, and a reviewer must accept the change."""

from superloop.workflow import Flow, Outcome, Role, Verdict, Workflow

WORK = """
    Carry out this goal: {{ goal }}
    {% for check in settings.check %}
    `{{ check }}` must pass.
    {% endfor %}
"""
REVIEW = """
    Accept this work only if it meets the whole goal: {{ goal }}

    {% include "work.md.j2" %}
"""
WORKER = Role("worker", WORK, str, writes=True)
REVIEWER = Role("reviewer", REVIEW, Verdict, reviews=True, approves=lambda verdict: verdict.accept)


def main(flow: Flow) -> Outcome:
    # This is called from the top for every step, so it must do nothing but ask `flow` and decide.
    flow.baseline("baseline", flow.settings.check)
    answer = flow.agent("work", WORKER)
    gate = flow.gate("gate", flow.settings.check, reviewed=True)
    if not gate.passed:
        flow.strike("work", gate.complaint)
    verdict = flow.agent("review", REVIEWER, answer=answer, gate=gate)
    if not verdict.accept:
        flow.strike("work", verdict.complaint)
    return flow.complete(answer)


WORKFLOW = Workflow(main, roles=[WORKER, REVIEWER])
