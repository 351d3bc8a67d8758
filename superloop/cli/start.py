"""`superloop start` submits one run and follows it."""

import inspect
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from superloop.api import submitting
from superloop.api.errors import BadInput
from superloop.api.session import Session
from superloop.cli.shared import following
from superloop.cli.shared import options as o
from superloop.cli.shared.options import Many, One, option
from superloop.cli.shared.terminal import inform
from superloop.model.settings import DEFAULT_WORKFLOW, MAX_GOAL_BYTES

WORKFLOW_HELP = (
    f"One of {', '.join(submitting.workflow_names())}, an installed one, or a .py file ({DEFAULT_WORKFLOW})."
)


def _workflow_options() -> list[inspect.Parameter]:
    return [
        inspect.Parameter(
            key,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                One, option(f"--{key.replace('_', '-')}", metavar=flag.metavar, help=flag.help)
            ],
        )
        for key, flag in submitting.workflow_flags().items()
    ]


@o.with_parameters(_workflow_options())
def command(
    context: typer.Context,
    goal: Annotated[One, Argument(help="What should be done.", show_default=False)] = None,
    goal_file: Annotated[One, option("--goal-file", metavar="FILE", help="A long goal; - for stdin.")] = None,
    issue: Annotated[One, option("--issue", metavar="URL", help="Take the goal from this issue.")] = None,
    workflow: Annotated[One, option("-w", "--workflow", metavar="NAME", help=WORKFLOW_HELP)] = None,
    param: Annotated[
        Many, option("--param", metavar="NAME=VALUE", help="For a workflow of your own. Repeatable.")
    ] = None,
    best_of: Annotated[
        One, option("--best-of", metavar="N", help="Try the goal N times at once, and keep the best.")
    ] = None,
    candidate: Annotated[
        Many,
        option("--candidate", metavar="NAME[:MODEL]", help="The agents of those tries, in turn. Repeatable."),
    ] = None,
    first: Annotated[
        bool | None, Option("--first", help="Keep the first try that passes, and stop the rest.")
    ] = None,
    target: Annotated[
        One,
        option("-d", "--target", "--dir", metavar="DIR|URL", help="The folder or git URL to work on (.)."),
    ] = None,
    base: Annotated[One, option("--base", metavar="REF", help="The commit to start from (HEAD).")] = None,
    branch: Annotated[
        One, option("--branch", metavar="TEMPLATE", help="Such as fix/{slug}-{id} (superloop/{id}).")
    ] = None,
    in_place: Annotated[
        bool | None, Option("--in-place", help="Work in the folder itself, git or not.")
    ] = None,
    pr: Annotated[
        bool | None,
        Option("--pr/--no-pr", help="Open a pull request, and look after it.", show_default=False),
    ] = None,
    pr_rounds: Annotated[
        One, option("--pr-rounds", metavar="N", help="Revisions and updates that a pull request may get (3).")
    ] = None,
    check: o.Check = None,
    must_pass: o.MustPass = None,
    test_report: o.TestReport = None,
    hidden_check: o.HiddenCheck = None,
    audit: Annotated[
        bool | None,
        Option(
            "--audit/--no-audit",
            help="Have a reviewer read passing work for special cases and stubs.",
            show_default=False,
        ),
    ] = None,
    check_timeout: o.CheckTimeout = None,
    check_retries: Annotated[
        One,
        option("--check-retries", metavar="N", help="Extra tries; a pass on one is reported as flaky (0)."),
    ] = None,
    trust_checks: Annotated[
        bool | None, Option("--trust-checks", help="Complete on checks that pass already, with no reviewer.")
    ] = None,
    protect: Annotated[
        Many, option("--protect", metavar="GLOB", help="Files that the work may not change.")
    ] = None,
    may_edit: o.MayEdit = None,
    setup: o.Setup = None,
    copy: o.Copy = None,
    sandbox: Annotated[
        bool | None,
        Option("--sandbox/--no-sandbox", help="Confine agents, setup and checks (off).", show_default=False),
    ] = None,
    sandbox_read: o.SandboxRead = None,
    sandbox_write: Annotated[
        Many, option("--sandbox-write", metavar="PATH", help="More to write in the sandbox. Repeatable.")
    ] = None,
    sandbox_hosts: o.SandboxHosts = None,
    sandbox_ports: Annotated[
        Many, option("--sandbox-ports", metavar="PORT", help="This machine's ports to forward. Repeatable.")
    ] = None,
    sandbox_network: Annotated[
        One, option("--sandbox-network", metavar="MODE", help="closed, open or none (closed).")
    ] = None,
    agent: Annotated[One, option("--agent", metavar="NAME[:MODEL]", help="Who works (claude).")] = None,
    reviewer: Annotated[One, option("--reviewer", metavar="NAME[:MODEL]", help="Who reviews.")] = None,
    fallback: Annotated[
        One,
        option(
            "--fallback",
            metavar="NAME[:MODEL]",
            help="Who takes over at a usage limit, or after two strikes.",
        ),
    ] = None,
    adapter_command: Annotated[
        One, option("--adapter-command", metavar="CMD", help="Any program, as the agent for every role.")
    ] = None,
    iterations: Annotated[
        One, option("-n", "--iterations", metavar="N", help="Rounds of the workflow's main loop.")
    ] = None,
    call_timeout: o.CallTimeout = None,
    stall: Annotated[
        One, option("--stall", metavar="TIME", help="For silence outside a tool call (15m; 0 for no limit).")
    ] = None,
    max_cost: o.MaxCost = None,
    max_calls: o.MaxCalls = None,
    deadline: o.Deadline = None,
    priority: Annotated[
        One,
        option("--priority", metavar="N", help="From -10 to 10, or low or high; higher starts first (0)."),
    ] = None,
    name: Annotated[One, option("--name", metavar="NAME", help="To use in place of the id.")] = None,
    language: Annotated[One, option("--language", metavar="NAME", help="What agents write in.")] = None,
    autonomous: Annotated[
        bool | None,
        Option("--autonomous", help="Do not wait for a go-ahead, in a workflow that asks for one."),
    ] = None,
    runs_dir: Annotated[One, option("--runs-dir", metavar="DIR", help="Where the run's folder goes.")] = None,
    config: Annotated[Path | None, option("--config", metavar="FILE", help="More settings, in TOML.")] = None,
    detach: o.Detach = False,
    verbose: o.Verbose = None,
    **_: object,
) -> int:
    with Session(inform=inform) as session:
        if issue:
            from superloop.api import forge_work  # httpx is slow to import

            row = forge_work.start_from_issue(session, issue, *goal_and_options(context.params))
        else:
            row = submitting.start(session, *goal_and_options(context.params))
        return following.launched(session, row, detach=detach, verbose=row.verbose)


def parameters_except(*names: str) -> list[inspect.Parameter]:
    """Returns the parameters of `start`, for another command that takes its options."""
    parameters = inspect.signature(command).parameters.values()
    return [each for each in parameters if each.name not in ("context", *names)]


def goal_and_options(given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    options = {
        key: value for key, value in given.items() if key not in ("goal", "goal_file", "issue", "detach")
    }
    return _goal(given["goal"], given["goal_file"]), options


def _goal(text: str | None, file: str | None) -> str:
    if file is None:
        return text or ""
    if text is not None:
        raise BadInput("Give the goal or --goal-file, not both.")
    try:
        with open(sys.stdin.fileno() if file == "-" else file, encoding="utf-8-sig") as stream:
            return stream.read(MAX_GOAL_BYTES + 1)
    except OSError as error:
        raise BadInput(f"--goal-file {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"--goal-file {file} is not UTF-8 text. Save it as UTF-8.") from None
