"""A step that runs checks, on the run's starting commit or on its work."""

from collections.abc import Iterator
from contextlib import contextmanager

from superloop.engine import gate
from superloop.engine.flow import RunChecks
from superloop.engine.hold import Hold
from superloop.engine.shell import Shell
from superloop.model.ending import Cause, Ended, Ending
from superloop.model.journal import Step
from superloop.model.text import one_line


def perform(hold: Hold, request: RunChecks, step: Step) -> Ending:
    run = hold.run
    with commands_of(hold, step) as shell:
        if request.at_base:
            report = gate.check(shell, hold.workspace, f"{run.base}", request.commands)
        else:
            report = run.gate = gate.judge(shell, hold.workspace, f"{run.commit}", request.commands)
    for result in report.results:
        if request.at_base and result.missing and result.command in run.settings.check:
            said = one_line(result.output.rpartition("\n")[2])
            detail = f"The check `{result.command}` cannot run: {said}. Install its program, or add --setup."
            return Ending(cause=Cause.SETUP_FAILED, detail=detail)
    step.result = report.model_dump(mode="json")
    return Ending(cause=Cause.FINISHED, detail=" ".join(f"{result.summary}." for result in report.results))


@contextmanager
def commands_of(hold: Hold, step: Step) -> Iterator[Shell]:
    """Records that the attempt has begun, and turns what can befall its commands into an ending."""
    hold.save()
    try:
        yield Shell(hold.run, hold.run.transcript_of(step), hold.mark, hold.lease.say, hold.should_stop)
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
