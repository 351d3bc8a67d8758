"""Turns the commands that a person may type next about a run into the dashboard's buttons."""

import shlex
from dataclasses import dataclass, field
from itertools import zip_longest

from superloop.model.next_steps import NextStep
from superloop.reports.html.rows import Row

ARGUMENTS = ("note", "into", "merged")
"""Any other flag of a command is one of the run's options."""
LABELS = {
    "<WHAT-TO-TRY>": "What to try (optional)",
    "<TEXT>": "What the agent should do instead",
    "<COMMAND>": "Command",
    "<GLOB>": "Tests, as a glob",
    "<N>": "Calls in all",
    "<USD>": "Dollars in all",
    "<WHEN>": "Deadline, such as 07:00 or 2h",
    "<BRANCH>": "Branch to merge into",
}
NAMES = {"cancel": "Cancel run", "clean": "Clean up"}
WARNINGS = {
    "cancel": "End this run? What it has done stays on its branch.",
    "accept": "Accept this work on your word, without the evidence that it lacks?",
    "clean": "Delete this run's merged branch and its workspace?",
}


@dataclass(frozen=True)
class Blank:
    name: str
    label: str

    @property
    def is_required(self) -> bool:
        return not self.label.endswith("(optional)")


@dataclass(frozen=True)
class Button:
    verb: str
    label: str
    why: str
    given: list[tuple[str, str]] = field(default_factory=list)
    blanks: list[Blank] = field(default_factory=list)
    link: str | None = None
    """If this is set, the button only leads to another page."""

    @property
    def warning(self) -> str | None:
        return WARNINGS.get(self.verb)


def buttons(row: Row) -> list[Button]:
    """Returns a button for each next step, but for `answer`, `diff` and `logs`, which the page has."""
    steps = [step for step in row.next_steps if step.verb not in ("answer", "diff", "logs")]
    verbs = [step.verb for step in steps]
    return [_button(step, is_one_of_many=verbs.count(step.verb) > 1) for step in steps]


def _button(step: NextStep, *, is_one_of_many: bool) -> Button:
    why = step.why[:1].upper() + step.why[1:]
    if step.verb == "status":
        return Button("status", why, "", link=f"/runs/{step.run}")
    if step.verb == "revise":
        return Button("revise", "Review and revise", why, link=f"/runs/{step.run}/diff")
    button = Button(step.verb, why if is_one_of_many else NAMES.get(step.verb, step.verb.capitalize()), why)
    words = shlex.split(step.flags)
    for flag, value in zip_longest(words[::2], words[1::2], fillvalue="true"):
        key = flag.removeprefix("--").replace("-", "_")
        name = key if key in ARGUMENTS else f"options.{key}"
        if value in LABELS and key != "may_edit":
            button.blanks.append(Blank(name, LABELS[value]))
        else:
            button.given.append((name, value))
    return button
