"""Defines the JSON answers of the three roles of the `diagnose` workflow."""

import math
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from superloop.workflow.unstable import Unasked
from superloop.workflows.diagnose.tolerant import TolerantAnswer, joined

Level = Literal["high", "medium", "low"]
Cost = Literal["wide_refactor", "design_change", "irreversible", "risk", "new_dependency", "long_work"]
COSTS: dict[Cost, str] = {
    "wide_refactor": "a wide refactor, or one across modules",
    "design_change": "a change of architecture, interface or data model",
    "irreversible": "a migration, or anything else that cannot be undone",
    "risk": "a real risk of regressions, or to production",
    "new_dependency": "a new dependency or new infrastructure",
    "long_work": "more than one round's work",
}
Technique = Literal["trace", "boundaries", "comparison", "timing", "profile", "sources"]
TECHNIQUES: dict[Technique, str] = {
    "trace": "a wrong value or state shows far from where it began",
    "boundaries": "it is not yet known which of several components is at fault",
    "comparison": "a similar input, machine or earlier commit works",
    "timing": "it comes and goes, or depends on load or on the order of events or tests",
    "profile": "it is too slow, or uses too much of something",
    "sources": "the evidence lies in documents, records or data, and not in running code",
}
"""When each technique fits. Its guide is the template `technique-NAME.md.j2`."""
Prose = Annotated[str, BeforeValidator(joined)]
RequiredProse = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(joined)
]
Shell = Annotated[str, StringConstraints(strip_whitespace=True, max_length=8000, pattern=r"^[^\x00]*$")]
Command = Annotated[Shell, StringConstraints(min_length=1)]
Agreed = Annotated[
    bool, Field(description="You agree that no command could test this. If not, it goes back.")
]
Digest = Annotated[
    RequiredProse, Field(description="What was found, and what it teaches, in under 400 characters.")
]

A_COMMAND = "Give a whole shell command, such as `python3 FILE`, and not only a file's path."
UNREVIEWED = "No reviewer was called, since superloop's own runs settle it."

LUCK = 0.01
MOST_REPEATS = 100


def _normalised_id(id: str) -> str:
    """Spells an id such as `h2` as `H02`."""
    number = re.fullmatch(r"[Hh](\d{1,3})", id.strip())
    return f"H{int(number[1]):02}" if number else id.strip()


Id = Annotated[str, AfterValidator(_normalised_id)]


class Triage(TolerantAnswer):
    digest: Digest
    error: Prose = Field(description="The error or wrong behaviour, exactly as seen.")
    reproduction: Prose = Field(description="How to bring it about, and how often that worked.")
    recent_changes: Prose = Field(description="What changed lately that could bear on it.")
    leads: list[str] = Field(max_length=12, description="Observations that point somewhere, a line each.")
    fails_one_in: int = Field(ge=1, description="1 if the symptom shows every time; 5 for one time in five.")
    success_commands: list[Command] = Field(
        max_length=10, description="Shell commands that exit 0 once it is solved."
    )
    suite_commands: list[Command] = Field(
        max_length=10, description="Shell commands that run the tests that pass now."
    )
    untestable: bool = Field(
        default=False, description="No command could show the problem, or that it is solved."
    )
    language: RequiredProse = Field(description="The name of the language that you write in.")

    @property
    def repeats(self) -> int:
        """Returns how many passes in a row luck would give less than once in a hundred times."""
        if self.fails_one_in == 1:
            return 1
        return min(math.ceil(math.log(LUCK) / math.log1p(-1 / min(self.fails_one_in, 1000))), MOST_REPEATS)


class Entry(TolerantAnswer):
    id: Id = Field(description="Such as H02; empty for a new hypothesis.")
    description: RequiredProse = Field(description="One suspected cause.")
    criterion: RequiredProse = Field(description="The measurement that would confirm it.")
    likelihood: Level
    difficulty: Level = Field(description="Of taking that measurement.")
    state: Literal["pending", "not needed"]
    why: RequiredProse = Field(description="Why it has this rank, or why it is not needed.")
    how: Prose = Field(description="A way to test it.")
    technique: Technique = Field(default="trace", description="The guide that its diagnostician is given.")


class Ranking(TolerantAnswer):
    insight: RequiredProse = Field(description="What the whole log shows, and what you would do next.")
    hypotheses: list[Entry] = Field(max_length=50, description="The one to test next comes first.")
    architecture: str = Field(description="Empty, unless the log shows that the design itself is at fault.")
    read_first: list[str] = Field(
        default=[], description="Usually empty. Verdicts to read first, such as R01-H02."
    )


class Framing(Ranking):
    symptom: RequiredProse
    criterion: RequiredProse = Field(description="What must be observed for the problem to count as solved.")


class Diagnosis(TolerantAnswer):
    verdict: Literal["true", "false", "undecidable"]
    digest: Digest
    probe: Shell = Field(
        description="A shell command, not a path. It exits 0 if the hypothesis is true and 1 if false."
    )
    evidence: RequiredProse = Field(
        description="Commands, output and reasoning; or what cannot be measured, and why."
    )
    fix: Prose = Field(description="If true, the fix or the mitigation and monitoring that you propose.")
    costs: list[Cost] = Field(description="All that apply to that fix.")
    outside_cause: bool = Field(description="The cause is beyond this project's reach.")
    bad_data: bool = Field(description="The cause is a bug that lets malformed data travel through layers.")


class DiagnosticReview(TolerantAnswer):
    decision: Literal["approve", "rework", "rediagnose"]
    digest: Digest
    issues: list[str] = Field(description="What must change before you would approve. Empty if you do.")
    costs: list[Cost] = Field(description="All that apply to the proposed fix, in your own view.")
    bad_data: bool = Field(description="The cause is a bug that lets malformed data travel through layers.")


class ArgumentReview(DiagnosticReview):
    bad_data: Unasked[bool] = False
    untestable: Agreed = False


class Repair(TolerantAnswer):
    digest: Digest
    account: Prose = Field(description="What you changed and why, and what you ran.")
    regression: Shell = Field(description="A shell command, not a path. It runs only the regression test.")
    test_files: list[str] = Field(description="The files that hold that test.")
    fix_files: list[str] = Field(description="The files that hold the fix.")
    assumptions: list[str] = Field(default=[], description="What you assumed, if the user should know of it.")


class RepairReview(TolerantAnswer):
    decision: Literal["approve", "rework", "reject"]
    digest: Digest
    issues: list[str] = Field(description="What must change. With an approval, any advice for the user.")
    costs: list[Cost] = Field(description="All that apply to the change as it was really made.")
    solves_symptom: bool = Field(description="The whole success criterion is now met.")


class RemedyReview(RepairReview):
    untestable: Agreed = False
