"""Defines the verbs that a remote caller can apply to a run, each as one model with its arguments.

The dashboard's forms, the HTTP API and the MCP server all fill these in, so they cannot differ.
"""

from typing import Any, ClassVar, Literal

from pydantic import BaseModel, Field, model_validator

from superloop.api import finishing, operations, searching, steering, submitting, successors
from superloop.api.operations import OperationInfo
from superloop.api.session import Session
from superloop.config.caller import require_usable
from superloop.config.layers import Layer, normalised
from superloop.config.load import run_keys
from superloop.model.arguments import refuse_unknown, require_text
from superloop.model.errors import BadInput, Problem, WrongState
from superloop.model.run import Run
from superloop.model.settings import URL
from superloop.model.status import Stop
from superloop.model.text import masked, one_line

Options = dict[str, Any]


class Arguments(BaseModel, frozen=True, extra="forbid"):
    """The base of the models that a remote caller fills in."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_mistakes(cls, given: object) -> object:
        # This comes first, or a misspelled name would be reported as a missing one.
        if isinstance(given, dict):
            refuse_unknown(given, cls.model_fields)
            require_text(given)
        return given


class Verb(Arguments, frozen=True):
    decides: ClassVar[bool] = True
    """If this is True, the verb is refused when the run has changed since the caller saw it."""

    def apply(self, session: Session, run: str) -> str | OperationInfo:
        """Returns the id of the run to look at next, or the operation that has been started."""
        raise NotImplementedError

    def apply_to_batch(self, session: Session, batch: str) -> int | OperationInfo:
        """Returns how many runs it has acted on, or the operation. Only the verbs of `OF_BATCHES` can."""
        raise NotImplementedError


class Answer(Verb, frozen=True):
    """Answers the run's question."""

    choice: str = Field(description="A choice's key or number.")
    note: str | None = None

    def apply(self, session: Session, run: str) -> str:
        return steering.answer(session, run, self.choice, self.note).info.id


class Tell(Verb, frozen=True):
    """Adds an instruction to the run's agent calls, from the next one on."""

    decides: ClassVar[bool] = False
    text: str

    def apply(self, session: Session, run: str) -> str:
        return steering.tell(session, run, self.text).info.id


class Pause(Verb, frozen=True):
    """Stops the agent and keeps its work."""

    decides: ClassVar[bool] = False

    def apply(self, session: Session, run: str) -> str:
        return steering.stop(session, run, Stop.PAUSE).info.id


class Cancel(Verb, frozen=True):
    """Ends the run. What it has done stays on its branch."""

    decides: ClassVar[bool] = False

    def apply(self, session: Session, run: str) -> str:
        return steering.stop(session, run, Stop.CANCEL).info.id

    def apply_to_batch(self, session: Session, batch: str) -> int:
        return steering.cancel_batch(session, batch)


class Continue(Verb, frozen=True):
    """Resumes the run now."""

    note: str | None = None
    options: Options = Field(default={}, description="The options of the command, such as max_calls.")

    def apply(self, session: Session, run: str) -> str:
        return steering.resume(session, run, self.note, normalised(self.options, "options")).info.id

    def apply_to_batch(self, session: Session, batch: str) -> int:
        return steering.resume_batch(session, batch, self.note, normalised(self.options, "options"))


class Retry(Verb, frozen=True):
    """Starts a new run from an ended one's branch, and returns the new one."""

    note: str | None = None
    options: Options = Field(default={}, description="The options of the command, such as check.")

    def apply(self, session: Session, run: str) -> str:
        return successors.retry(session, run, self.note, normalised(self.options, "options")).info.id

    def apply_to_batch(self, session: Session, batch: str) -> int:
        first = session.engine.runs.get(session.engine.batches.run_ids(batch)[0])
        options = normalised(self.options, "options")
        return len(successors.retry_batch(_with_path_of(session, first), batch, self.note, options))


class Comment(Arguments, frozen=True):
    file: str
    line: int = Field(ge=1)
    side: Literal["new", "old"] = Field(default="new", description="A removed line has only its old number.")
    text: str

    def __str__(self) -> str:
        where = f"line {self.line}" if self.side == "new" else f"the removed line {self.line} of the original"
        return f"- {one_line(self.file, 500)}, {where}: " + self.text.strip().replace("\n", "\n  ")


class Revise(Verb, frozen=True):
    """Has an agent act on feedback about a finished run, and returns the new run."""

    feedback: str = ""
    comments: list[Comment] = Field(default=[], description="Remarks on lines of the diff.")
    check: list[str] = Field(default=[], description="More checks, beside the old ones.")

    def apply(self, session: Session, run: str) -> str:
        remarks = "\n".join(str(comment) for comment in self.comments if comment.text.strip())
        parts = [
            self.feedback.strip(),
            remarks and f"Comments on lines, by paths from the repository's root:\n\n{remarks}",
        ]
        return successors.revise(session, run, "\n\n".join(filter(None, parts)), self.check).info.id


class Update(Verb, frozen=True):
    """Merges the base branch into a finished run. Returns the new run, or the same if it needs none."""

    def apply(self, session: Session, run: str) -> str:
        return next(successors.update(session, [run])).info.id


class Accept(Verb, frozen=True):
    """Completes a blocked run, or makes an ended one mergeable, on the caller's word."""

    def apply(self, session: Session, run: str) -> str:
        return steering.accept(session, run).info.id


class Merge(Verb, frozen=True):
    """Starts to check the merged commit, and to merge it if it passes."""

    into: str | None = None
    squash: bool = False
    message: str | None = None
    update: bool = False

    def apply(self, session: Session, run: str) -> OperationInfo:
        return operations.merge(session, [run], None, self.model_dump())

    def apply_to_batch(self, session: Session, batch: str) -> OperationInfo:
        return operations.merge(session, [], batch, self.model_dump())


class Pr(Verb, frozen=True):
    """Has a pull request opened for a finished run. The run's `pull_request` says when it is."""

    def apply(self, session: Session, run: str) -> str:
        from superloop.api import forge_work  # httpx is large, and most servers never need it

        return forge_work.open_pull(session, run, wait=False).info.id


class Result(Verb, frozen=True):
    """Starts to check a finished run again, on its branch as it is now."""

    def apply(self, session: Session, run: str) -> OperationInfo:
        return operations.result(session, run)


class Clean(Verb, frozen=True):
    """Removes an ended run's workspace. The last copy of any work stays."""

    force: bool = Field(default=False, description="Also remove work of which there is no other copy.")
    merged: bool = Field(default=False, description="Also delete its branch, if that is merged.")

    def apply(self, session: Session, run: str) -> str:
        cleaned = finishing.clean(
            session, [run], records=False, dry_run=False, merged=self.merged, force=self.force
        )
        for each in [*cleaned]:
            if each.kept_because:
                raise Problem(f"Something of run {run} is kept, because {each.kept_because}.")
        return run


class Dismiss(Verb, frozen=True):
    """Takes an ended run off the dashboard's first page. Nothing is deleted."""

    def apply(self, session: Session, run: str) -> str:
        if not session.find(run).status.final:
            raise WrongState(f"Run {run} has not ended. Cancel it instead.")
        session.engine.worklist.remove(run)
        return run


VERBS: dict[str, type[Verb]] = {verb.__name__.lower(): verb for verb in Verb.__subclasses__()}
OF_BATCHES = ("continue", "cancel", "retry", "merge")


def apply(session: Session, name: str, verb: Verb, seen: str | None = None) -> str | OperationInfo:
    """Applies a verb to the named run. `seen` is the run's version as the caller saw it."""
    run = session.engine.runs.find_any(name)
    if seen and verb.decides:
        require_unchanged(session, run.id, seen)
    return verb.apply(_with_path_of(session, run) if isinstance(run, Run) else session, run.id)


def require_unchanged(session: Session, name: str, seen: str) -> None:
    if seen != (run := session.engine.runs.find(name)).version:
        now = f"has been replaced by run {run.successor}" if run.successor else f"is now {run.status}"
        raise WrongState(
            f"Run {run.id} has changed since you saw it, and {now}. Nothing was done. Look again."
        )


def _with_path_of(session: Session, run: Run) -> Session:
    """Returns a session with the run's PATH, because a server's own lacks the project's tools."""
    is_here = run.placement.node == session.home.node
    return session.for_request(session.inform, run.placement.path if is_here else None)


def version(session: Session, name: str) -> str:
    return session.engine.runs.find(name).version


def on_target(session: Session, options: Options) -> tuple[Session, Options]:
    """Returns the session and options for a new run. On a known target, that has the last run's PATH."""
    options = normalised(options, "options")
    Layer("options", options).refuse_unknown(run_keys() | {"config"})  # it may be a misspelled target
    target = options.get("target")
    configured = searching.configured_target(session)
    if configured and target in (None, masked(configured)):
        target = options["target"] = configured
    if not isinstance(target, str):
        raise BadInput("Give a target: a git URL, or a folder by its full path on the server.")
    if not URL.fullmatch(target):
        require_usable(target.strip(), session.caller.folder, "target")
    if not (last := searching.known_targets(session).get(target.rstrip("/"))):
        return session, options
    return _with_path_of(session, last), options | {"target": str(last.target)}


def start(session: Session, goal: str, options: Options, run_id: str | None = None) -> str:
    own, options = on_target(session, options)
    return submitting.start(own, goal, options, run_id).info.id
