"""Upgrades the JSON of older formats. A record is written back in the new format when it next changes."""

import re
from typing import Any

Fields = dict[str, Any]

# Format 1 kept these at the top of a run.
PARTS = {
    "placement": ("node", "node_lost", "backup", "path", "run_dir", "workspace", "import_paths"),
    "work": ("origin", "base", "commit", "first_base", "changed", "branch", "blocked_tree"),
    "spending": ("max_calls", "deadline_at", "usage", "unpriced", "credentials"),
    "result": ("gate", "verdict", "evidence", "answer"),
}
RENAMED = {"adrift": "node_lost", "kept_at": "manual_dir"}
ROLES_THAT_WERE_KINDS = {"prepare", "baseline", "run", "gate", "edit", "action", "person"}


def upgrade_run(run: Fields, version: int) -> Fields:
    if version == 1:
        run = _run_from_format_1(run)
    if version < 3:  # its release removed no workspace unasked
        run["settings"] |= {"keep_workspace": True}
    return run


def upgrade_step(step: Fields) -> Fields:
    """Gives a step of format 1 the kind that its role stood for. A step stores no format of its own."""
    if "kind" in step:
        return step
    called_agent = any(attempt.get("agent") for attempt in step["attempts"])
    is_agent = called_agent or step["role"] not in ROLES_THAT_WERE_KINDS
    return step | {"kind": "agent" if is_agent else step["role"]}


def _run_from_format_1(old: Fields) -> Fields:
    run = {RENAMED.get(key, key): value for key, value in old.items()}
    for part, keys in PARTS.items():
        run[part] = {key: value for key in keys if (value := run.pop(key, None)) is not None}
    reason, detail, until, question = (
        run.pop(key, None) for key in ("reason", "detail", "resume_at", "question")
    )
    if run["status"] in ("COMPLETED", "FAILED", "CANCELLED"):
        run["result"] |= {"reason": reason, "detail": detail}
    elif reason:
        run["wait"] = {"reason": reason, "detail": detail or "", "until": until, "question": question}
        if reason == "budget_spent" and (flag := re.search(r"\(--([\w-]+)\)", detail)):
            run["wait"]["option"] = flag[1].replace("-", "_")
    return run
