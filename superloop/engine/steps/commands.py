"""Carries out a step that runs shell commands: on an earlier commit, on the work, or in the workspace."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from superloop.engine.gate import checks, guard
from superloop.engine.gate.shell import Shell
from superloop.engine.job.context import JobContext
from superloop.model.checks import CheckReport
from superloop.model.ending import AttemptAborted, Cause, Ending
from superloop.model.journal import Step, StepKind, steps_after
from superloop.model.text import one_line
from superloop.workflow.requests import RunCommands


def perform(context: JobContext, request: RunCommands, step: Step) -> Ending:
    carry_out = {StepKind.BASELINE: _baseline, StepKind.RUN: _run, StepKind.GATE: _gate, StepKind.EDIT: _edit}
    with shell_of(context, step) as shell:
        report = carry_out[request.kind](context, replace(shell, repeats=request.repeats), request)
    if fault := _missing_program(request, report, context.run.settings.check):
        return Ending(cause=Cause.SETUP_FAILED, detail=fault)
    # `continue --setup` has a baseline measured again, and leaves it its earlier result to compare with.
    if step.result is not None and _verdicts(CheckReport.model_validate(step.result)) != _verdicts(report):
        context.lease.log(f"{step.name}: it now ends otherwise, so the steps that rest on it are done again.")
        for later in steps_after(context.journal, step):
            later.in_doubt = later.done
    step.result = report.model_dump(mode="json")
    return Ending(cause=Cause.FINISHED, detail=" ".join(f"{result.summary}." for result in report.results))


def _missing_program(request: RunCommands, report: CheckReport, users_checks: list[str]) -> str | None:
    """Reports a missing program that the user's check or the workflow needs, since no agent can fix that."""
    needed = {StepKind.BASELINE: users_checks, StepKind.EDIT: request.commands}.get(request.kind, [])
    for result in report.results:
        if result.missing and result.command in needed:
            said = one_line(result.output.rpartition("\n")[2])
            fault = f"`{result.command}` cannot run: {said}. Install it, or add --setup."
            if request.kind is StepKind.BASELINE:
                fault += " If it is mistyped, cancel the run and start again."
            return fault
    return None


def _verdicts(report: CheckReport) -> list[tuple[str, bool, bool]]:
    return [(result.command, result.passed, result.missing) for result in report.results]


def _baseline(context: JobContext, shell: Shell, request: RunCommands) -> CheckReport:
    run, commit = context.run, request.at
    if request.overlay:
        work = context.journal[request.name].commit or run.work.commit
        commit = context.workspace.blend(commit, work, [*map(run.target.from_root, request.overlay)])
    return checks.check(shell, context.workspace, commit, request.commands)


def _run(context: JobContext, shell: Shell, request: RunCommands) -> CheckReport:
    return checks.check_work(shell, context.workspace, context.run.work.commit, request.commands)


def _gate(context: JobContext, shell: Shell, request: RunCommands) -> CheckReport:
    report = _run(context, shell, request)
    guarded = (
        guard.find_weakening(shell, context.workspace, report.commit, request.commands)
        if report.passed
        else None
    )
    context.run.result.gate = report.model_copy(update={"guarded": guarded})
    return context.run.result.gate


def _edit(context: JobContext, shell: Shell, request: RunCommands) -> CheckReport:
    context.workspace.rewind()
    exec_env, results = checks.workspace_env(shell, context.workspace), []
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
        yield Shell(
            context.run, context.run.transcript_of(step), context.mark, context.lease.log, context.poll
        )
    except checks.SetupFailed as error:
        said = one_line(error.result.output.rpartition("\n")[2])
        detail = f"The setup command {error.result.summary}. {said}\n\n{error.result.output}"
        raise AttemptAborted(Cause.SETUP_FAILED, detail) from None
    except AttemptAborted as aborted:
        if context.should_stop():
            aborted.ending = context.cut_short()
        raise
