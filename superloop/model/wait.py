"""Defines a wait: why a run is not working, and what will let it go on."""

from typing import NamedTuple

from superloop.model.question import Question
from superloop.model.status import Reason
from superloop.model.stored import StoredValue


class Rules(NamedTuple):
    routine: bool = False
    """True if the wait ends by itself, so that nobody needs to act."""
    woken_by_event: bool = False
    """True if whatever ends the wait also wakes the run, which may be before `until`."""
    silent: bool = False
    """True if no notice is sent, because a person caused the wait or has been told of its cause already."""


RULES: dict[str, Rules] = {
    Reason.USAGE_LIMIT: Rules(routine=True, woken_by_event=True),
    Reason.AGENT_BUSY: Rules(routine=True, woken_by_event=True),
    Reason.NEEDS: Rules(routine=True, woken_by_event=True),
    Reason.CHILDREN: Rules(routine=True, woken_by_event=True),
    Reason.CHILD_BLOCKED: Rules(woken_by_event=True, silent=True),
    Reason.INTERRUPTED: Rules(routine=True),
    Reason.FOLDER_BUSY: Rules(routine=True),
    Reason.HAND_KEPT: Rules(routine=True),
    Reason.AGENT_UNAVAILABLE: Rules(woken_by_event=True),
    Reason.DEPENDENCY_FAILED: Rules(woken_by_event=True, silent=True),
    Reason.PAUSED: Rules(silent=True),
}


class Wait(StoredValue, frozen=True):
    """A run that is unfinished, and has no job, has exactly one of these."""

    reason: str
    """A `Reason`, or one that a later release added, which is taken to need a person."""
    detail: str = ""
    until: float | None = None
    """The time at which the watchdog resumes the run, if it ever does."""
    question: Question | None = None
    option: str | None = None
    """The setting, such as `max_calls`, that `continue` must increase for the run to go on."""
    about: str | None = None
    """The needed run or the child that is in the way, or the ancestor whose budget is spent."""
    is_repeat: bool = False
    """True if the step has blocked the run like this before."""
    redo: str | None = None
    """The step that `continue` does again."""

    @property
    def rules(self) -> Rules:
        return RULES.get(self.reason, Rules())
