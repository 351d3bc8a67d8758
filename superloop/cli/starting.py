"""The commands that make a run: start, retry, demo."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from superloop.cli import options as o
from superloop.cli.options import option
from superloop.cli.terminal import show, show_json, tell
from superloop.model.errors import BadInput

if TYPE_CHECKING:
    from superloop.engine.drafts import Draft
    from superloop.engine.engine import Engine

One = str | None
Many = list[str] | None
NOT_SETTINGS = {"goal", "goal_file", "detach", "config"}


def start(
    context: typer.Context,
    goal: Annotated[One, Argument(help="What should be done.", show_default=False)] = None,
    goal_file: Annotated[One, option("--goal-file", metavar="FILE", help="A long goal; - for stdin.")] = None,
    workflow: Annotated[One, option("-w", "--workflow", metavar="NAME", help=o.WORKFLOW_HELP)] = None,
    target: Annotated[
        One,
        option("-d", "--target", "--dir", metavar="DIR|URL", help="The folder or git URL to work on (.)."),
    ] = None,
    base: Annotated[One, option("--base", metavar="REF", help="The commit to start from (HEAD).")] = None,
    in_place: Annotated[
        bool | None, Option("--in-place", help="Work in the folder itself, git or not.")
    ] = None,
    check: Annotated[
        Many, option("--check", metavar="CMD", help="A shell command that must exit 0. Repeatable.")
    ] = None,
    check_timeout: Annotated[
        One, option("--check-timeout", metavar="TIME", help="For one check or setup command (1h).")
    ] = None,
    check_retries: Annotated[
        One,
        option("--check-retries", metavar="N", help="Extra tries; a pass on one is reported as flaky (0)."),
    ] = None,
    trust_checks: Annotated[
        bool | None, Option("--trust-checks", help="Complete on checks that pass already, with no reviewer.")
    ] = None,
    protect: Annotated[
        Many, option("--protect", metavar="GLOB", help="More files that a pass must not depend on changing.")
    ] = None,
    may_edit: o.MayEdit = None,
    setup: o.Setup = None,
    copy: Annotated[
        Many, option("--copy", metavar="GLOB", help="Ignored files to copy in, never committed. Repeatable.")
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
    topic: Annotated[
        One, option("--topic", metavar="NAME", help="diagnose: names the record, or goes on with one.")
    ] = None,
    autonomous: Annotated[
        bool | None, Option("--autonomous", help="diagnose: do not wait for a go-ahead before each round.")
    ] = None,
    repeats: Annotated[
        One, option("--repeats", metavar="N", help="diagnose: passes in a row that count as solved.")
    ] = None,
    runs_dir: Annotated[One, option("--runs-dir", metavar="DIR", help="Where the run's folder goes.")] = None,
    config: Annotated[Path | None, option("--config", metavar="FILE", help="More settings, in TOML.")] = None,
    detach: o.Detach = False,
    verbose: o.Verbose = None,
) -> int:
    """Submit a run and follow it. Ctrl-C leaves it going."""
    from superloop.services.connect import connected

    draft = drafted(context.params)
    with connected() as engine:
        return _launch(engine, draft, detach=detach, verbose=draft.settings.verbose)


def drafted(options: dict[str, Any], *, unattended: bool = False) -> "Draft":
    """From the options of `start`."""
    from superloop.config.home import Home
    from superloop.config.load import node_config, run_settings
    from superloop.wiring import drafter
    from superloop.workflows import WORKFLOWS

    home, given = Home.from_environment(), {k: v for k, v in options.items() if k not in NOT_SETTINGS}
    goal, config = _goal(options["goal"], options["goal_file"]), node_config(home)
    file = options["config"] and Path(options["config"])
    settings = run_settings(home, given, file, unattended=unattended)
    workflow = None if "target" in settings.model_fields_set else WORKFLOWS.get(settings.workflow)
    if workflow and (named := workflow.target_in(goal)):
        tell(f"Note: the target is {named}, as the goal says.")
        settings = run_settings(home, given | {"target": named}, file, unattended=unattended)
    draft = drafter(config).draft(goal, settings)
    for remark in draft.remarks(config):
        tell(f"Note: {remark}")
    return draft


def retry(
    run: o.MaybeRun = None,
    batch: o.Batch = None,
    note: o.Note = None,
    detach: o.Detach = False,
    verbose: o.Verbose = None,
) -> int:
    """Start a new run from an ended one's branch."""
    from superloop.cli import batches
    from superloop.engine.drafts import redraft
    from superloop.services.connect import connected

    o.one_of(run, batch)
    with connected() as engine:
        if batch:
            return batches.retry(engine, batch, note, detach=detach)
        draft = redraft(engine, engine.runs.find(f"{run}"), note)
        return _launch(engine, draft, detach=detach, verbose=bool(verbose))


def demo(
    workflow: Annotated[str, option("-w", "--workflow", metavar="NAME", help=o.WORKFLOW_HELP)] = "task",
    keep: Annotated[
        Path | None, option("--keep", metavar="DIR", help="Leave the demo's repository here.")
    ] = None,
    as_json: o.Json = False,
) -> int:
    """Watch a workflow on the real stack, with a scripted agent."""
    from superloop.cli import follow, views
    from superloop.demo.stage import staged
    from superloop.reports.summary import details

    with staged(workflow, keep, tell) as (engine, submitted):
        run = follow.until_settled(engine, submitted.id, verbose=True)
        if as_json:
            show_json(details(run, engine.runs.journal(run.id)))
        else:
            show(views.outcome(engine, run))
        tell(f"\nThe demo's repository is kept in {keep}." if keep else "\nThe demo leaves nothing behind.")
        return views.exit_code(run)


def _launch(engine: "Engine", draft: "Draft", *, detach: bool, verbose: bool) -> int:
    from superloop.cli import follow
    from superloop.engine.submit import submit

    follow.see_to_workers(engine, None if draft.start.target.is_url else engine.home.node)
    run = submit(engine, draft)
    if detach:
        show(run.id)
        return 0
    return follow.to_the_end(engine, run, verbose=verbose)


def _goal(text: str | None, file: str | None) -> str:
    from superloop.model.settings import MAX_GOAL_BYTES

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
