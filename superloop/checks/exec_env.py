"""Gives the commands of a checkout their working folder, their environment and their sandbox."""

from dataclasses import replace
from pathlib import Path

from superloop.model.run import Run
from superloop.process import variables
from superloop.process.command import ExecEnv
from superloop.process.environment import ALWAYS, allowed
from superloop.process.sandbox.profile import Sandbox
from superloop.process.sweep import MARK
from superloop.workspace import confinement, known_secrets, python
from superloop.workspace.workspace import Workspace


def of_workspace(run: Run, workspace: Workspace, mark: str) -> ExecEnv:
    exec_env = _exec_env(run, workspace.git.folder, workspace.venv, mark, workspace.sandbox, workspace.cache)
    return replace(exec_env, afterwards=workspace.disarm)


def of_scratch(run: Run, root: Path, venv: Path, source: Path, mark: str) -> ExecEnv:
    """Returns the environment of `root`, a checkout of `source`. It gets no cache, which agents write to."""
    return _exec_env(run, root, venv, mark, confinement.of_checkout(run, root, venv, source), None)


def _exec_env(
    run: Run, root: Path, venv: Path, mark: str, sandbox: Sandbox | None, cache: Path | None
) -> ExecEnv:
    """Builds an environment that holds no model key and no Redis URL."""
    env = allowed(ALWAYS)
    if sandbox:
        env = confinement.variables(env, cache)
    env |= variables.of_run(run)
    env |= python.variables(run.placement.path, venv, root, run.placement.import_paths)
    env |= {"SUPERLOOP_RUN": run.id, "TERM": "dumb", MARK: mark}
    max_output, secrets = run.settings.max_output_mb * 1e6, known_secrets.of_run(run)
    return ExecEnv(root / run.target.folder, env, max_output, sandbox, secrets=secrets)
