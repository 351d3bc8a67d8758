"""Applies one change to many packages in parallel.

superloop start "Replace print with logging" -w each_package.py --check pytest \\
    --param "packages=packages/*" --param "check=! grep -rn 'print(' {package}"
"""

import shlex

from superloop.workflow import Flow, Outcome, Role, Verdict, Workdir, Workflow

REVIEW = """
    This was to be done in {{ packages | join(", ") }}. Accept only if it is, and alike in all: {{ goal }}

    {% include "work.md.j2" %}
"""
REVIEWER = Role("reviewer", REVIEW, Verdict, reviews=True, approves=lambda verdict: verdict.accept)


def each_package(flow: Flow) -> Outcome:
    def find(work: Workdir) -> list[str]:
        found = work.folder.glob(flow.params.get("packages", "packages/*"))
        return sorted(str(each.relative_to(work.folder)) for each in found if each.is_dir())

    if not (packages := flow.act("find", list[str], find)):
        return flow.fail("no_packages", "No folder matches. Give --param packages=GLOB.")
    check = flow.params.get("check", "true")
    checks = {each: check.replace("{package}", shlex.quote(each)) for each in packages}
    flow.baseline("baseline", [*flow.settings.check, *checks.values()])
    children = [
        flow.start(each, f"{flow.goal}\n\nDo this in {each}, and nowhere else.", checks=[checks[each]])
        for each in packages
    ]
    ended = flow.wait("wait", children)
    for child in ended:
        if child.completed:
            flow.merge(f"merge {child.name}", child)
    if failed := [child.name for child in ended if not child.completed]:
        return flow.fail("not_everywhere", f"It failed in {', '.join(failed)}. The rest is on the branch.")

    answer = f"{flow.goal}\n\nIt is done in {', '.join(packages)}."
    gate = flow.gate("gate", [*flow.settings.check, *checks.values()], reviewed=True)
    if not gate.passed:
        return flow.fail("not_together", gate.complaint)
    verdict = flow.agent("review", REVIEWER, packages=packages, answer=answer, gate=gate)
    return flow.complete(answer) if verdict.accept else flow.fail("not_together", verdict.complaint)


WORKFLOW = Workflow(
    each_package,
    roles=[REVIEWER],
    max_calls=150,
    reasons=["no_packages", "not_everywhere", "not_together"],
    starts_children=True,
)
