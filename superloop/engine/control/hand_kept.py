"""Has the Checker judge a hand-kept run: one that an agent works on by itself, in the user's own folder."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from superloop.checks.checker import Checker, Plan
from superloop.checks.shell import Shell
from superloop.checks.sites import FolderSite
from superloop.engine.control.recheck import shell_of
from superloop.model.checks import CheckReport
from superloop.model.run import Job, Run
from superloop.model.run_parts import Placement, Spending, Work
from superloop.model.secrets import Secret
from superloop.model.settings import Settings
from superloop.model.target import Target
from superloop.process.command import ExecEnv
from superloop.process.disk import write_atomically
from superloop.process.sweep import MARK
from superloop.record.manual import ManualRun
from superloop.workspace import fingerprints

BASELINE = "baseline.json"
TIME_LIMIT = 3600


@contextmanager
def callers_shell(
    kept: ManualRun, folder: Path, secrets: Sequence[Secret]
) -> Iterator[tuple[Shell, ExecEnv]]:
    """Yields a shell and the caller's own environment. To the Checker, the run is an in-place one."""
    settings = Settings(agents={}, check=kept.checks, in_place=True, check_timeout=TIME_LIMIT)
    run = Run(
        id=kept.id,
        goal=kept.goal,
        settings=settings,
        target=Target(location=str(folder)),
        agents={},
        job=Job(step="checks", role="gate", time_limit=0),
        created_at=kept.created_at,
        placement=Placement(
            node="kept", path=os.environ.get("PATH", os.defpath), run_dir=folder, workspace=folder
        ),
        work=Work(),
        spending=Spending(max_calls=0),
    )
    with shell_of(run, lambda _: None) as shell:
        env = {"PATH": run.placement.path, **os.environ, "SUPERLOOP_RUN": run.id, MARK: shell.mark}
        yield shell, ExecEnv(folder, env, settings.max_output_mb * 1e6, secrets=secrets)


def measure_baseline(shell: Shell, exec_env: ExecEnv) -> CheckReport:
    checker = Checker(replace(shell, starts=None), FolderSite(exec_env, None))
    return checker.measure("", shell.run.settings.check)


def store_baseline(place: Path, baseline: CheckReport) -> None:
    write_atomically(place / BASELINE, baseline.model_dump_json(exclude_defaults=True).encode())


def verdict(shell: Shell, exec_env: ExecEnv, place: Path) -> CheckReport:
    """Judges the folder as it is now, against the baseline and the fingerprints that `place` holds."""
    file, baselines = place / BASELINE, {}
    if file.exists():
        baselines = {
            each.command: each for each in CheckReport.model_validate_json(file.read_bytes()).results
        }
    checker = Checker(replace(shell, starts=baselines), FolderSite(exec_env, place / fingerprints.FILE))
    return checker.verdict("", Plan(shell.run.settings.check, base="")).report
