"""Parses the steps of a visit, which are words such as `fill '#a' 1 click '#add' text '#sum' 3`."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from superloop.model.errors import BadInput

ACTIONS = {
    "goto": ["PATH"],
    "click": ["SELECTOR"],
    "fill": ["SELECTOR", "TEXT"],
    "select": ["SELECTOR", "OPTION"],
    "press": ["SELECTOR", "KEY"],
}
ASSERTIONS = {
    "text": ["SELECTOR", "TEXT"],
    "contains": ["SELECTOR", "TEXT"],
    "value": ["SELECTOR", "TEXT"],
    "visible": ["SELECTOR"],
    "hidden": ["SELECTOR"],
    "count": ["SELECTOR", "N"],
    "script": ["JAVASCRIPT"],
    "no-errors": [],
}
VERBS = ACTIONS | ASSERTIONS


@dataclass(frozen=True)
class Step:
    verb: str
    arguments: tuple[str, ...]

    def __str__(self) -> str:
        return shlex.join([self.verb, *self.arguments])


def usage(verbs: dict[str, list[str]]) -> str:
    return ", ".join(" ".join([verb, *arguments]) for verb, arguments in verbs.items())


def parse(words: Sequence[str]) -> list[Step]:
    steps, rest = [], [*words]
    while rest:
        verb, *rest = rest
        if verb not in VERBS:
            raise BadInput(f"{verb!r} is not a step. Quote text with spaces. The steps are: {usage(VERBS)}.")
        wanted = VERBS[verb]
        step, rest = Step(verb, tuple(rest[: len(wanted)])), rest[len(wanted) :]
        if len(step.arguments) < len(wanted) or (verb == "count" and not step.arguments[1].isdecimal()):
            hint = "Quote a selector, or the shell takes its # for a comment."
            raise BadInput(f"The step `{step}` should be `{usage({verb: wanted})}`. {hint}")
        steps.append(step)
    if not any(step.verb in ASSERTIONS for step in steps):
        raise BadInput(f"No step asserts anything. Add one of: {usage(ASSERTIONS)}.")
    return steps
