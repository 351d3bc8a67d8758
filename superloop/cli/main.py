"""The entry point: the list of commands, and errors turned into one line and an exit code."""

import atexit
import gc
import os
import pkgutil
import sys

import typer

from superloop.cli.terminal import tell
from superloop.model.errors import Problem

COMMANDS = {
    "start": "starting.start",
    "submit": "submitting.submit",
    "status": "looking.status",
    "logs": "looking.logs",
    "diff": "looking.diff",
    "wait": "looking.wait",
    "continue": "steering.continue_",
    "answer": "steering.answer",
    "tell": "steering.tell",
    "pause": "steering.pause",
    "cancel": "steering.cancel",
    "retry": "starting.retry",
    "result": "ending.result",
    "merge": "ending.merge",
    "clean": "ending.clean",
    "report": "report.report",
    "resume-scan": "resuming.resume_scan",
    "up": "services.up",
    "down": "services.down",
    "worker": "services.worker",
    "beat": "services.beat",
    "flower": "services.flower",
    "health": "health.health",
    "doctor": "services.doctor",
    "demo": "starting.demo",
    "schedule": "scheduling.app",
    "state": "recording.app",
    "skill": "resuming.skill",
}


def _app(wanted: str) -> typer.Typer:
    """With only the command that is wanted, if that is one: loading them all takes a while."""
    app = typer.Typer(
        help="Queue work for coding agents, and come back to branches that really pass their checks.",
        callback=lambda: None,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        command = pkgutil.resolve_name(f"superloop.cli.{COMMANDS[name].replace('.', ':')}")
        app.add_typer(command, name=name) if isinstance(command, typer.Typer) else app.command(name)(command)
    return app


def main() -> None:
    # A command is mostly imports, which the collector would only go through again and again, and at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    arguments = [os.fsencode(word).decode(errors="replace") for word in sys.argv[1:]] or ["--help"]
    try:
        sys.exit(_app(arguments[0])(arguments, prog_name="superloop", standalone_mode=False))
    except Problem as problem:
        tell(f"superloop: {problem}")
        sys.exit(problem.exit_code)
    except typer.TyperException as mistake:
        said = mistake.format_message()
        tell(
            f"superloop: {said}"
            + (". Put text that has spaces in quotes." if "extra argument" in said else "")
        )
        sys.exit(2)
    except OSError as error:
        tell(f"superloop: {error}")
        sys.exit(1)
