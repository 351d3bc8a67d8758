"""Runs the checks of several runs on one commit, with as few checkouts and commands as will do."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from superloop.engine.control.verify import Say, check_in_mirror, checks_of, shell_of
from superloop.engine.engine import Engine
from superloop.engine.gate import checks
from superloop.engine.gate.shell import Shell
from superloop.model.checks import CheckReport, CheckResult
from superloop.model.comparison import FAILING
from superloop.model.judging import judged, starts_of
from superloop.model.run import Run
from superloop.model.status import Evidence
from superloop.workspace.git import Git
from superloop.workspace.restore import RestorePoint

CHECKOUT_KEYS = {"setup", "copy_globs", "test_report", "pass_env"}


def failures(
    engine: Engine, runs: list[Run], git: Git, commit: str, say: Say
) -> Iterator[tuple[Run, CheckReport]]:
    """Yields each run whose checks fail on a commit of the mirror `git`. The first run's come first."""
    groups = defaultdict(list)
    for run in runs:
        same = run.target.folder, run.placement.path, run.placement.import_paths
        groups[repr((same, run.settings.model_dump(include=CHECKOUT_KEYS)))].append(run)
    for group in groups.values():
        for run, report in _in_one_checkout(engine, group, git, commit, say):
            if report.passed:
                continue
            if not _was_accepted(engine, run, report, git):
                yield run, report
            elif run is runs[0]:
                say(f"{run.title} fails its checks as it did when it was accepted.")


def _in_one_checkout(
    engine: Engine, runs: list[Run], git: Git, commit: str, say: Say
) -> list[tuple[Run, CheckReport]]:
    assert git.git_dir
    runs = [run for run in runs if checks_of(run) or run.settings.hidden_check]
    if not runs:
        return []
    reports, seen = [], dict[str, CheckResult]()
    with shell_of(runs[0], {}, say) as first:
        scratch = first.logs / "shared"
        try:
            with checks.clean_checkout(first, git.git_dir, commit, scratch) as exec_env:
                files = RestorePoint(first.git.at(scratch / runs[0].placement.workspace.name))
                untracked = files.untracked()
                for run in runs:
                    starts = starts_of(engine.runs.journal(run.id), run.settings, run.work.base)
                    shell = replace(first, run=run, starts=starts)
                    if (results := _known_to_pass(shell, seen)) is None:
                        files.remove_all_but(untracked)
                        results = shell.check_all(checks_of(run), exec_env, files)
                        seen |= {result.command: result for result in results}
                    visible = checks.report_of(shell, commit, results)
                    reports.append((run, check_in_mirror(shell, git, commit, visible)))
        except checks.SetupFailed as error:
            return [(runs[0], CheckReport(commit=commit, results=[error.result]))]
    return reports


def _known_to_pass(shell: Shell, seen: dict[str, CheckResult]) -> list[CheckResult] | None:
    """Judges the results that are there by this run's start and settings, and returns them if they pass."""
    commands, starts = checks_of(shell.run), shell.starts or {}
    if not seen.keys() >= {*commands}:
        return None
    bare = (seen[command].model_copy(update={"tests": None}) for command in commands)
    results = [judged(result, starts.get(result.command), shell.run.settings) for result in bare]
    return results if all(result.passed for result in results) else None


def _was_accepted(engine: Engine, run: Run, report: CheckReport, git: Git) -> bool:
    """Returns True if a person accepted the run, and its own commit fails in the same ways."""
    if run.result.evidence is not Evidence.ACCEPTED:
        return False
    with shell_of(run, engine.runs.journal(run.id), lambda _: None) as shell:
        own = check_in_mirror(shell, git, run.work.commit)
    return (
        {result.command for result in report.failed} <= {result.command for result in own.failed}
        and {*report.objections} <= {*own.objections}
        and report.count(*FAILING) <= own.count(*FAILING)
    )
