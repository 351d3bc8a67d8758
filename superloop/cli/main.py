"""The entry point: the list of commands, and errors turned into one line and an exit code."""

import os
import sys

import typer

from superloop.cli import (
    ending,
    health,
    looking,
    recording,
    report,
    resuming,
    scheduling,
    services,
    starting,
    steering,
    submitting,
)
from superloop.cli.terminal import tell
from superloop.model.errors import Problem

app = typer.Typer(
    help="Queue work for coding agents, and come back to branches that really pass their checks.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
COMMANDS = {
    "start": starting.start,
    "submit": submitting.submit,
    "status": looking.status,
    "logs": looking.logs,
    "diff": looking.diff,
    "wait": looking.wait,
    "continue": steering.continue_,
    "answer": steering.answer,
    "tell": steering.tell,
    "pause": steering.pause,
    "cancel": steering.cancel,
    "retry": starting.retry,
    "result": ending.result,
    "merge": ending.merge,
    "clean": ending.clean,
    "report": report.report,
    "resume-scan": resuming.resume_scan,
    "up": services.up,
    "down": services.down,
    "worker": services.worker,
    "beat": services.beat,
    "flower": services.flower,
    "health": health.health,
    "doctor": services.doctor,
    "demo": starting.demo,
}
for name, command in COMMANDS.items():
    app.command(name)(command)  # type: ignore[type-var]
app.add_typer(scheduling.app, name="schedule")
app.add_typer(recording.app, name="state")
app.add_typer(resuming.skill, name="skill")


def main() -> None:
    arguments = [os.fsencode(word).decode(errors="replace") for word in sys.argv[1:]]
    try:
        sys.exit(app(arguments or ["--help"], prog_name="superloop", standalone_mode=False))
    except Problem as problem:
        tell(f"superloop: {problem}")
        sys.exit(problem.exit_code)
    except typer.TyperException as mistake:
        tell(f"superloop: {mistake.format_message()}")
        sys.exit(2)
    except OSError as error:
        tell(f"superloop: {error}")
        sys.exit(1)
