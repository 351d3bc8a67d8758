"""The choice that closes a diagnosis: merge its branch, keep it, or clean it up."""

import sys

from superloop.cli import views
from superloop.cli.terminal import show, tell
from superloop.engine import ended
from superloop.engine.engine import Engine
from superloop.model.errors import BadInput, Problem
from superloop.model.question import Question
from superloop.model.run import Run
from superloop.model.status import Status
from superloop.workspace import delivered


def offer(engine: Engine, run: Run) -> None:
    """Only to a person who attends the run. Without a clear choice, the branch is kept."""
    attended = sys.stdin.isatty() and sys.stderr.isatty() and not run.settings.autonomous
    if not (attended and run.settings.workflow == "diagnose" and run.status.final and run.branch):
        return
    match _chosen(_question(run)):
        case "merge":
            show(ended.merge(run, None, tell))
        case "clean":
            if why := ended.unpublished(engine, run):
                raise Problem(f"Nothing was removed, because {why} ({run.workspace}).")
            delivered.withdraw(run)
            ended.clean(engine, run, records=False)
            show(f"Deleted {run.branch}, which was at {run.commit}, and the run's workspace.")
        case _:
            show(f"Kept {run.branch}.")


def _question(run: Run) -> Question:
    may_merge = run.status is Status.COMPLETED and run.target.branch
    choices = {"keep": "leave the branch as it is"}
    choices |= {"merge": f"check it, and merge it into {run.target.branch}"} if may_merge else {}
    choices |= {"clean": "delete the branch, with its fixes and its record, and the workspace"}
    return Question(text=f"What is to become of {run.branch}?", choices=choices)


def _chosen(question: Question) -> str:
    tell(views.asked(question))
    while True:
        tell("Your choice (Enter keeps it):")
        try:
            return question.choose(input().strip() or "keep").key
        except BadInput as mistake:
            tell(str(mistake))
        except (KeyboardInterrupt, EOFError):
            return "keep"
