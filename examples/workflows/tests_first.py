"""One agent writes a failing test. Another makes it pass, and may not edit it."""

from dataclasses import replace

from superloop.workflow import Answer, Flow, Outcome, Role, Verdict, Workflow

WRITE_A_TEST = """
    Add a test that fails now, and will pass once this goal is met. Do not meet the goal.

    {{ goal }}
"""
MAKE_IT_PASS = """
    {{ goal }}

    `{{ test.command }}` must pass. Any change to {{ frozen | join(", ") }} is undone.
"""
REVIEW = """
    Accept only if the new test covers this goal, and the code meets it for any input: {{ goal }}

    {% include "work.md.j2" %}
"""


class NewTest(Answer):
    command: str


TESTER = Role("tester", WRITE_A_TEST, NewTest, writes=True, message="Add a failing test")
CODER = Role("worker", MAKE_IT_PASS, str, writes=True)
REVIEWER = Role("reviewer", REVIEW, Verdict, reviews=True, approves=lambda verdict: verdict.accept)


def tests_first(flow: Flow) -> Outcome:
    flow.baseline("baseline", flow.settings.check)
    test = flow.agent("test", TESTER)
    frozen = flow.act("list", list[str], lambda work: work.changed_since(flow.base))
    (red,) = flow.baseline("red", [test.command], overlay=frozen).results
    if red.passed or red.missing or not frozen:
        flow.strike("test", f"A new test must run, and fail. But {red.summary}.")

    coder = replace(CODER, scope=lambda file: file not in frozen)
    answer = flow.agent("code", coder, test=test, frozen=frozen)
    gate = flow.gate("green", [*flow.settings.check, test.command], reviewed=True)
    if not gate.passed:
        flow.strike("code", gate.complaint)
    verdict = flow.agent("review", REVIEWER, answer=answer, gate=gate)
    if not verdict.accept:
        flow.strike("code", verdict.complaint)
    return flow.complete(answer)


WORKFLOW = Workflow(tests_first, roles=[TESTER, CODER, REVIEWER])
