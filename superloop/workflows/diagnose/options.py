"""Defines the options of the `diagnose` workflow, and decides which branch a diagnosis starts from."""

from typing import Annotated

from pydantic import AfterValidator, Field

from superloop.workflow.unstable import AT_LEAST, FREE, Flag, Options, Settings, StartPlan, Word
from superloop.workflows.diagnose.topic import record_glob, topic_of, valid_topic

IN_PLACE = (
    "In place, a diagnosis gives up isolation from your own edits, commits, the undoing of stray edits and "
    "failed repairs, and a branch to go on from. Its record is written into the folder."
)
Topic = Annotated[Word, AfterValidator(valid_topic)]


class DiagnoseOptions(Options, frozen=True):
    topic: Annotated[Topic | None, Flag("NAME", "names the record, or goes on with one."), FREE] = None
    repeats: Annotated[
        int | None, Field(ge=1, le=1000), Flag("N", "passes in a row that count as solved."), AT_LEAST
    ] = None


def on_start(goal: str, settings: Settings) -> StartPlan:
    """Makes a named topic go on from its latest branch, one run at a time.

    An unfinished run has no branch yet, so a second one would number its rounds from the same place.
    """
    topic = DiagnoseOptions.of(settings).topic
    return StartPlan(
        subject=f"topic {topic or topic_of(goal)}",
        exclusive=topic is not None,
        resumes=record_glob(topic) if topic else None,
        remark=IN_PLACE if settings.in_place else None,
    )
