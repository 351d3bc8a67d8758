"""Carries out a step that runs shell commands: on an earlier commit, on the work, or in the workspace."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from superloop.checks import obstacles, resolutions
from superloop.checks.checker import Checker, Plan
from superloop.checks.checkout import SetupFailed
from superloop.checks.exec_env import of_workspace
from superloop.checks.shell import Shell
from superloop.checks.sites import WorkspaceSite
from superloop.engine.job import completion, hand_edits
from superloop.engine.job.context import JobContext
from superloop.engine.steps import shared_baseline
from superloop.model.checks import CheckReport
from superloop.model.ecosystems import stale_folders
from superloop.model.ending import AttemptAborted, Cause, Ending
from superloop.model.journal import Step, StepKind, steps_after
from superloop.model.judging import Starts, mistyped, starts_of
from superloop.model.text import listing
from superloop.workflow.requests import RunCommands
from superloop.workspace import copies
from superloop.workspace.clone import Clone

OVERRULE = "If the work is to mend just this, continue as it is."


def perform(context: JobContext, request: RunCommands, step: Step) -> Ending:
    carry_out = {StepKind.BASELINE: _baseline, StepKind.RUN: _run, StepKind.GATE: _gate, StepKind.EDIT: _edit}
    starts = starts_of(context.journal, context.run.settings, context.run.work.base)
    with shell_of(context, step) as shell:
        report = carry_out[request.kind](
            context, replace(shell, repeats=request.repeats, starts=starts), request
        )
    if obstacle := _obstacle(context, request, step, report):
        return obstacle
    # A step that is measured again still has its earlier result to compare with.
    if step.result is not None and _verdicts(CheckReport.model_validate(step.result)) != _verdicts(report):
        context.lease.log(f"{step.name}: it now ends otherwise, so any step that rests on it is done again.")
        for later in steps_after(context.journal, step):
            later.in_doubt = later.done
            if step.kind is StepKind.GATE:  # a review holds only for the gate that it was shown
                later.reopen()
    step.failed_after_waits = None
    if request.confirms_failures and any(
        each.command in context.run.settings.check for each in report.failed
    ):
        step.failed_after_waits = completion.waits_so_far(context)
    step.result = _to_store(report, request.kind, starts).model_dump(mode="json", exclude_defaults=True)
    sentences = [*(f"{result.summary}." for result in report.results), *report.objections]
    return Ending(cause=Cause.FINISHED, detail=" ".join(sentences))


def _to_store(report: CheckReport, kind: StepKind, starts: Starts) -> CheckReport:
    """Drops the whole list of a command's tests, unless later steps will be compared with it."""
    results = []
    for result in report.results:
        is_start = kind is StepKind.BASELINE or (kind is StepKind.RUN and result.command not in starts)
        results.append(result if is_start else result.model_copy(update={"suite": None}))
    return report.model_copy(update={"results": results})


def _obstacle(context: JobContext, request: RunCommands, step: Step, report: CheckReport) -> Ending | None:
    """Says why no agent could make the user's check, or the workflow's own command, pass."""
    run = context.run
    needed = {StepKind.BASELINE: run.settings.check, StepKind.EDIT: request.commands}.get(request.kind, [])
    failed = [result for result in report.failed if result.command in needed]
    is_start = request.kind is StepKind.BASELINE and not (run.spending.usage.calls or run.round or run.parent)
    # A mere suspicion stops the run only once, so that `continue` overrules it.
    is_overruled = any(
        attempt.ending and attempt.ending.cause is Cause.DOUBTFUL_START for attempt in step.attempts
    )
    for result in failed:
        suspicion = obstacles.likely(context.workspace.git, run, result) if is_start else None
        if result.missing:
            typo = (
                " If it is mistyped, cancel the run and start again."
                if request.kind is StepKind.BASELINE
                else ""
            )
            return Ending(
                cause=Cause.SETUP_FAILED, detail=suspicion or obstacles.missing_program(run, result) + typo
            )
        if suspicion and not is_overruled:
            return Ending(cause=Cause.DOUBTFUL_START, detail=f"{suspicion} {OVERRULE}")
    if request.kind is StepKind.BASELINE and (globs := mistyped(report)):
        return Ending(cause=Cause.NO_SUCH_TEST, detail=obstacles.no_such_test(report, globs))
    if request.kind is StepKind.GATE and any(result.missing for result in run.result.hidden):
        detail = "A hidden check cannot run, because its program is missing."
        return Ending(cause=Cause.SETUP_FAILED, detail=detail)
    return None


def _verdicts(report: CheckReport) -> list[tuple[object, ...]]:
    """Returns the facts of a report that a workflow may have taken a turn on."""
    of_commands = (
        (each.command, each.passed, each.missing, each.is_still_red, each.tolerant and each.can_show_breakage)
        for each in report.results
    )
    return [*of_commands, (report.passed, report.guarded and report.guarded.files)]


def _checker(context: JobContext, shell: Shell) -> Checker:
    return Checker(shell, WorkspaceSite(context.run, context.workspace))


def _baseline(context: JobContext, shell: Shell, request: RunCommands) -> CheckReport:
    run, commit = context.run, request.at
    if request.overlay:
        work = context.journal[request.name].commit or run.work.commit
        commit = context.workspace.commits.mixed_commit(
            commit, work, [*map(run.target.from_root, request.overlay)]
        )
    shell = replace(
        shell, starts=None, confirms_failures=request.confirms_failures, tolerant=request.tolerant
    )
    measure = partial(_checker(context, shell).measure, commit, request.commands)
    return shared_baseline.measure_once(context, request, measure)


def _run(context: JobContext, shell: Shell, request: RunCommands) -> CheckReport:
    return _checker(context, shell).run(context.run.work.commit, request.commands)


def _gate(context: JobContext, shell: Shell, request: RunCommands) -> CheckReport:
    run, workspace = context.run, context.workspace
    tree_before = workspace.tree() if run.settings.in_place else None
    base, merges = run.work.first_base or run.work.base, resolutions.merges_of(run)
    plan = Plan(request.commands, base, merges, with_hidden=request.final)
    if by_hand := hand_edits.still_as_edited(run, workspace):
        own = [glob.escape(run.target.from_folder(file)) for file in by_hand]
        shell = replace(shell, run=run.with_settings(may_edit=[*run.settings.may_edit, *own]))
    verdict = _checker(context, shell).verdict(run.work.commit, plan)
    run.result.hidden = verdict.hidden
    report = verdict.report.model_copy(update={"unchanged": not run.work.changed})
    run.result.gate = report.brief
    if tree_before:
        run.work.gate_trees = tree_before, workspace.tree()
    _warn_of_stale_copies(context)
    for result in report.results:
        if result.passed and result.rewrote:
            files = listing(result.rewrote)
            context.warn(f"`{result.command}` changed files as it ran, and the branch lacks that: {files}.")
    return report


def _warn_of_stale_copies(context: JobContext) -> None:
    """A `--setup` command is trusted to bring a copied folder up to date."""
    run, work = context.run, context.run.work
    if run.settings.copy_globs and not run.settings.setup and isinstance(context.workspace, Clone):
        copied = copies.of_settings(run.target, run.settings)
        changed = context.workspace.commits.changed_files(work.base, work.commit)
        for folder, manifest in stale_folders(copied, changed):
            warning = (
                f"The work changes {manifest}, but the checks ran with a copy of your {folder}, "
                "which is stale. "
                "Use --setup to install the dependencies."
            )
            context.warn(warning)


def _edit(context: JobContext, shell: Shell, request: RunCommands) -> CheckReport:
    context.workspace.rewind()
    exec_env, results = of_workspace(context.run, context.workspace, shell.mark), []
    for command in request.commands:
        results.append(shell.once(command, exec_env))
        if not results[-1].passed:
            context.workspace.rewind()
            break
    context.workspace.commit(context.workspace.tree(), request.message)
    return CheckReport(commit=context.run.work.commit, results=results)


@contextmanager
def shell_of(context: JobContext, step: Step) -> Iterator[Shell]:
    """Saves that the attempt has begun, yields a shell, and turns a failed setup or stop into an ending."""
    context.save()
    try:
        logs, trash = context.run.transcript_of(step), context.engine.home.trash
        yield Shell(context.run, logs, context.mark, context.lease.log, context.poll, trash=trash)
    except SetupFailed as error:
        said = (
            error.result.exit_code and obstacles.likely(context.workspace.git, context.run, error.result)
        ) or obstacles.cause(error.result)
        detail = f"The setup command {error.result.summary}. {said}\n\n{error.result.output}"
        raise AttemptAborted(Cause.SETUP_FAILED, detail) from None
    except AttemptAborted as aborted:
        if context.should_stop():
            aborted.ending = context.cut_short()
        raise
