"""Lists the commands, runs the one that is asked for, and turns an error into a line and an exit code."""

import atexit
import gc
import importlib
import keyword
import os
import signal
import sys
from typing import Any

import typer

from superloop.api.errors import Problem
from superloop.cli.shared.help import GroupedCommands, GroupedOptions
from superloop.cli.shared.terminal import inform
from superloop.model.arguments import suggestion

COMMANDS = {
    "start": "Submit a run and follow it. Ctrl-C leaves it running.",
    "submit": "Submit a batch, all or nothing, and print its runs' ids.",
    "status": "List the runs, or show one with what to do next.",
    "logs": "Show a run's latest events.",
    "diff": "Show a run's change so far.",
    "wait": "Wait until each run has ended, or is blocked with no wake-up time.",
    "continue": "Resume a run now; by default this folder's latest unfinished one.",
    "answer": "Answer a run's question.",
    "tell": "Add an instruction to a run's agent calls, from the next one on.",
    "pause": "Stop a run's agent and keep its work, until `continue`.",
    "cancel": "End a run. What it has done stays on its branch.",
    "retry": "Start a new run from an ended one's branch.",
    "revise": "Give feedback on a finished run, and have an agent act on it.",
    "update": "Merge the base branch into finished runs, and check them again.",
    "accept": "Complete a blocked run, or make an ended one mergeable, on your word.",
    "summary": "Print Markdown about a finished run, for a pull request.",
    "pr": "Open a finished run's pull request, and look after it.",
    "result": "Check a finished run again, on its branch as it is now.",
    "merge": "Merge finished runs in turn, each if the result passes the checks.",
    "browse": "Serve this folder, and check a page in Chromium. Use it as a check.",
    "clean": "Remove ended runs' workspaces. The last copy of any work stays.",
    "report": "Write one HTML page: what needs you, a timeline, and each run's evidence.",
    "open": "Print a link that signs in to the dashboard, and open it.",
    "resume-scan": "List this folder's unfinished hand-kept runs.",
    "up": "Start the local stack: Redis, a worker, beat, Flower and the dashboard.",
    "down": "Checkpoint running work and stop the local stack.",
    "worker": "Run one worker in the foreground.",
    "beat": "Run beat and the watchdog in the foreground.",
    "flower": "Run Flower in the foreground.",
    "web": "Serve the dashboard and the HTTP API in the foreground.",
    "mcp": "Serve MCP on stdio, for an agent that hands work to superloop.",
    "health": "Exit 0 if this node's service is doing its work.",
    "doctor": "Check all that a run needs, and say how to fix what is missing.",
    "demo": "Watch a workflow on the real stack, with a scripted agent.",
    "schedule": "Start a run at set times.",
    "watch": "Start a run for each issue that gets a label, and open its pull request.",
    "workflow": "List the workflows, or write one of your own.",
    "state": "For agents: keep a record to resume from.",
    "skill": "For agents that a person starts.",
}
"""Each verb has a module of its name in this package, which defines `command`."""
SERVICES = ("up", "worker", "beat", "flower", "web")


def _app(wanted: str) -> typer.Typer:
    """Imports only the command that is wanted. The others are there for `--help` to list."""
    app = typer.Typer(
        help="Queue work for coding agents, and come back to branches that really pass their checks.",
        cls=GroupedCommands,
        callback=lambda: None,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    if wanted not in COMMANDS:
        for name, summary in COMMANDS.items():
            app.command(name, help=summary)(lambda: None)
        return app
    module = wanted.replace("-", "_") + ("_" if keyword.iskeyword(wanted) else "")
    loaded = importlib.import_module(f"superloop.cli.{module}")
    command = loaded.command
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=wanted, help=COMMANDS[wanted])
    else:
        settings = getattr(loaded, "CONTEXT_SETTINGS", None)
        kind = GroupedOptions if wanted == "start" else None
        app.command(wanted, cls=kind, help=COMMANDS[wanted], context_settings=settings)(command)
    return app


def _explained(mistake: Any) -> str:
    """Typer does not export the classes of its errors, so an unknown option is known by its message."""
    said: str = mistake.format_message()
    if said.startswith("No such option") and mistake.ctx:
        parameters = mistake.ctx.command.get_params(mistake.ctx)
        spellings = [name for each in parameters for name in [*each.opts, *each.secondary_opts]]
        known = [name for name in spellings if name.startswith("--")]
        return f"{mistake.message}. {suggestion(mistake.option_name, known)}"
    if "extra argument" in said:
        return f"{said}. Put text that has spaces in quotes."
    return said


def main() -> None:
    # A command is mostly imports, which the collector would only go through again and again, and at exit.
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    arguments = [os.fsencode(word).decode(errors="replace") for word in sys.argv[1:]] or ["--help"]
    verb = next((word for word in arguments if word != "--"), "")
    if verb not in SERVICES:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is signal.SIG_DFL:  # an exit clears scratch folders and checks away
                signal.signal(number, lambda got, _: sys.exit(128 + got))
    try:
        app = _app(verb)
        if verb in (*SERVICES, "mcp"):  # these live for weeks, and their old garbage would pile up
            gc.freeze()
            gc.set_threshold(*usual)
        sys.exit(app(arguments, prog_name="superloop", standalone_mode=False))
    except Problem as problem:
        inform(f"superloop: {problem}")
        sys.exit(problem.exit_code)
    except typer.TyperException as mistake:
        inform(f"superloop: {_explained(mistake)}")
        sys.exit(2)
    except OSError as error:
        inform(f"superloop: {error}")
        sys.exit(1)
