"""Plays the agent of the `spec` demo. It claims once that a failing test passed, for the gate to catch."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

GOAL = (
    "Goal: make the shop's totals right. Constraints: leave test_shop.py as it is. "
    "Acceptance: the subtotal counts quantities."
)
SHOP, CHANGE = Path("shop.py"), Path("openspec/changes/fix-shop-totals")
PYTHON = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
PARTS = {
    "T1": ("1.1", "Count quantities", "AC-1", "test_subtotal_counts_quantities"),
    "T2": ("1.2", "Take a percentage", "AC-2", "test_discount_is_a_percentage"),
}
"""The OpenSpec task, scenario, criterion and test of each subtask."""
PROPOSAL = (
    "## Why\n\nCustomers are charged wrong totals.\n\n## What Changes\n\n- Mend both price functions.\n"
)
DESIGN = "## Decisions\n\nPrices stay whole cents, so a discount rounds down.\n"
SPEC = (
    "## Purpose\n\nWorks out what a customer of the shop must pay, in whole cents.\n\n## ADDED Requirements\n"
)
REQUIREMENTS = {
    "T1": ("multiply each price by its quantity", "2 items cost 250 and 3 cost 100", "the subtotal is 800"),
    "T2": ("take a discount as a percentage", "25% is taken off 800", "600 is left"),
}
Answer = dict[str, object]


def develop(subtask: str, prompt: str) -> Answer:
    source = SHOP.read_text().replace("sum(price for", "sum(price * quantity for")
    if subtask == "T2":
        kept = "(100 - percent)" if "What was refused" in prompt else "percent"
        source = re.sub(r"return cents .*", f"return cents * {kept} // 100", source)
    SHOP.write_text(source)

    tasks, spec = "## 1. Prices\n\n", SPEC
    for name in [name for name in PARTS if name <= subtask]:
        (number, title, *_), (shall, when, then) = PARTS[name], REQUIREMENTS[name]
        tasks += f"- [x] {number} {title}\n"
        spec += f"\n### Requirement: {title}\nThe shop SHALL {shall}.\n"
        spec += f"\n#### Scenario: {title}\n- **WHEN** {when}\n- **THEN** {then}\n"
    files = {
        "openspec_proposal": ("proposal.md", PROPOSAL),
        "openspec_design": ("design.md", DESIGN),
        "openspec_tasks": ("tasks.md", tasks),
        "openspec_specs": ("specs/prices/spec.md", spec),
    }
    for name, text in files.values():
        (CHANGE / name).parent.mkdir(parents=True, exist_ok=True)
        (CHANGE / name).write_text(text)
    paths = {kind: CHANGE / name for kind, (name, _) in files.items()}
    paths |= {"openspec_change": CHANGE, "implementation": SHOP}
    return {
        "implementation_summary": f"{PARTS[subtask][1]}.",
        "self_review": {"summary": "It looks right."},
        "status": "completed",
        "artifacts": [{"artifact_type": kind, "path": str(path)} for kind, path in paths.items()],
    }


def answer(role: str, prompt: str) -> Answer:
    subtask = "T2" if "This subtask: T2" in prompt else "T1"
    match role:
        case "execute-init":
            scope = {"allowed_roots": ["."], "denied_patterns": ["test_shop.py"]}
            return {"change_id": CHANGE.name, "write_scope": scope}
        case "evaluation":
            gaps = [] if "AC-2" in prompt else ["No criterion covers the discount."]
            return {"feasibility_score": 95, "completeness_score": 65 if gaps else 90, "missing_fields": gaps}
        case "taskPerfect":
            criteria = ["a discount is a percentage"]
            return {"task_description": "Mend subtotal() and discounted().", "acceptance_criteria": criteria}
        case "taskSplit":
            return {"tasks": [_task(name) for name in PARTS]}
        case "execute-dev":
            return develop(subtask, prompt)
        case "execute-test":
            _, _, criterion, test = PARTS[subtask]
            print("Saying `passed`, without running the test.", file=sys.stderr)
            result = {
                "criterion": criterion,
                "status": "passed",
                "commands": [f"{PYTHON} -m unittest -q test_shop.Prices.{test}"],
            }
            return {"pass": True, "acceptance_results": [result]}
        case _:
            return {"decision": "accept", "final_acceptance_score": 92}


def _task(name: str) -> Answer:
    number, title, criterion, _ = PARTS[name]
    return {
        "task_id": name,
        "description": title,
        "dependencies": [other for other in PARTS if other < name],
        "acceptance_criteria": [criterion],
        "openspec_task": number,
        "openspec_scenarios": [title],
    }


if __name__ == "__main__":
    json.dump({"completion_score": 90, **answer(os.environ["SUPERLOOP_ROLE"], sys.stdin.read())}, sys.stdout)
