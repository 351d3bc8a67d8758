"""A step that runs commands: on an earlier commit, on the work, or in the workspace."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from superloop.engine import gate, guard
from superloop.engine.hold import Hold
from superloop.engine.moves import RunCommands
from superloop.engine.shell import Shell
from superloop.model.checks import CheckReport
from superloop.model.ending import Cause, Ended, Ending
from superloop.model.journal import Step
from superloop.model.text import one_line


def perform(hold: Hold, request: RunCommands, step: Step) -> Ending:
    carry_out = {"baseline": _baseline, "run": _run, "gate": _gate, "edit": _edit}[request.purpose]
    with commands_of(hold, step) as shell:
        report = carry_out(hold, replace(shell, repeats=request.repeats), request)
    needed = {"baseline": hold.run.settings.check, "edit": request.commands}.get(request.purpose, [])
    for result in report.results:
        if result.missing and result.command in needed:
            said = one_line(result.output.rpartition("\n")[2])
            detail = f"`{result.command}` cannot run: {said}. Install it, or add --setup."
            typo = (
                " If it is mistyped, cancel the run and start again." if request.purpose == "baseline" else ""
            )
            return Ending(cause=Cause.SETUP_FAILED, detail=detail + typo)
    step.result = report.model_dump(mode="json")
    return Ending(cause=Cause.FINISHED, detail=" ".join(f"{result.summary}." for result in report.results))


def _baseline(hold: Hold, shell: Shell, request: RunCommands) -> CheckReport:
    run, commit = hold.run, f"{request.at}"
    if request.overlay:
        commit = hold.workspace.blend(commit, f"{run.commit}", [*map(run.target.from_root, request.overlay)])
    return gate.check(shell, hold.workspace, commit, request.commands)


def _run(hold: Hold, shell: Shell, request: RunCommands) -> CheckReport:
    return gate.judge(shell, hold.workspace, f"{hold.run.commit}", request.commands)


def _gate(hold: Hold, shell: Shell, request: RunCommands) -> CheckReport:
    report = _run(hold, shell, request)
    guarded = guard.look(shell, hold.workspace, report.commit, request.commands) if report.passed else None
    hold.run.gate = report.model_copy(update={"guarded": guarded})
    return hold.run.gate


def _edit(hold: Hold, shell: Shell, request: RunCommands) -> CheckReport:
    hold.rewind()
    site, results = gate.workspace_site(shell, hold.workspace), []
    for command in request.commands:
        results.append(shell.once(command, site))
        if not results[-1].passed:
            hold.rewind()
            break
    hold.commit(hold.workspace.tree(), request.message)
    return CheckReport(commit=f"{hold.run.commit}", results=results)


@contextmanager
def commands_of(hold: Hold, step: Step) -> Iterator[Shell]:
    """Records that the attempt has begun, and turns what can befall its commands into an ending."""
    hold.save()
    try:
        yield Shell(hold.run, hold.run.transcript_of(step), hold.mark, hold.lease.say, hold.attend)
    except gate.SetupFailed as error:
        said = one_line(error.result.output.rpartition("\n")[2])
        detail = f"The setup command {error.result.summary}. {said}\n\n{error.result.output}"
        raise Ended(Cause.SETUP_FAILED, detail) from None
    except Ended as ended:
        if hold.should_stop():
            ended.ending = cut_short(hold)
        raise


def cut_short(hold: Hold) -> Ending:
    if hold.lease.stop:
        return Ending(cause=Cause.STOPPED, detail="It was stopped on request.")
    detail = (
        "Its worker was shut down." if hold.shutting_down() else "Its process was killed, or its worker died."
    )
    return Ending(cause=Cause.KILLED, detail=detail)
