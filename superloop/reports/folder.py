"""Writes a run's folder. All of it but the transcripts comes from what Redis holds."""

import json

from superloop.config.privacy import private_folder
from superloop.model.journal import Journal
from superloop.model.run import Run
from superloop.model.text import masked
from superloop.process.disk import write_atomically
from superloop.reports import checkpoint
from superloop.reports.logs import GATE_FILE, USAGE_FILE, Json, Logs
from superloop.workflow import registry


def write_folder(run: Run, journal: Journal, state: Json) -> None:
    """Writes the run's files. `state` is what `status --json` prints of the run."""
    logs = Logs(run, journal, registry.view_of(run, journal))
    files = {
        "input-task.json": _json(logs.input_task()),
        "state.json": _json(state),
        "CHECKPOINT.md": checkpoint.render(run, journal),
        "logs/agent-runs.jsonl": _json_lines(logs.agent_runs),
        "logs/route-logs.jsonl": _json_lines(logs.routes),
        "logs/task-state.json": _json(logs.task_state()),
        USAGE_FILE: _json(logs.token_usage()),
    }
    if not run.status.active:
        files["logs/final-report.json"] = _json(logs.final_report())
    if run.result.answer:
        files["artifacts/answer.md"] = run.result.answer + "\n"
    if run.result.gate:
        files[GATE_FILE] = _json(run.result.gate.model_dump(mode="json"))
    private_folder(run.placement.run_dir)
    for name in ("artifacts", "logs", "transcripts"):
        (run.placement.run_dir / name).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        write_atomically(run.placement.run_dir / name, masked(text).encode())


def _json(value: Json) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _json_lines(values: list[Json]) -> str:
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)
