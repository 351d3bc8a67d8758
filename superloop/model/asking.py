"""Turns what an agent says into a question for a person, and the person's answer into an instruction."""

import re
from collections.abc import Sequence

from superloop.model.errors import BadInput
from superloop.model.question import NEEDS_NOTE, Choice, Question
from superloop.model.settings import valid_note
from superloop.model.text import clip, one_line, plain

MOST_CHOICES = 20
OWN_WORDS = "answer in your own words, with --note"
# Models like to put such a marker in a list, a heading or bold type.
QUESTION = re.compile(r"^[\s>#*_`-]*QUESTION[*_`]*:[*_`]*\s*(?=\S)", re.MULTILINE)
NO_QUESTION = re.compile(r"\W*(none|n/a)\W*$", re.IGNORECASE | re.MULTILINE)
CHOICE = re.compile(r"^[ \t>*_`-]*CHOICE(?: \w)?[*_`]*:[*_`]* *(.+)$", re.MULTILINE)
WANTS_DECISION = re.compile(
    r"\w[)`'\"*]*[?\uff1f](?!\S)|\b(need|needs|await\w*|requires?)\b[^.\n]{0,40}\b(decision|decide)",
    re.IGNORECASE,
)


def question_of(text: str, choices: Sequence[str] = ()) -> Question:
    meanings = [*map(one_line, choices[:MOST_CHOICES]), OWN_WORDS]
    return Question(
        text=clip(plain(text), 4000).strip(), choices={str(n): each for n, each in enumerate(meanings, 1)}
    )


def marked_question(answer: str) -> Question | None:
    """Returns the question that an answer asks with a `QUESTION:` line, and any `CHOICE:` lines after it."""
    *before, rest = QUESTION.split(answer[-8000:])
    if not before or NO_QUESTION.match(rest):
        return None
    return question_of(CHOICE.sub("", rest), CHOICE.findall(rest))


def implied_question(answer: str) -> Question | None:
    """Returns the answer as a question, if it reads like one. This is for a call that changed nothing."""
    return question_of(answer) if WANTS_DECISION.search(answer) else None


def instructions(question: Question, choice: Choice) -> list[str]:
    """Words the answer so that any later call understands it, even in a new conversation."""
    chosen = question.choices[choice.key].removesuffix(OWN_WORDS)
    if not (chosen or choice.note.strip()):
        raise BadInput(NEEDS_NOTE)
    asked = f'The user was asked "{one_line(question.text, 400)}", and answered: {chosen or "as follows."}'
    return [asked, valid_note(choice.note)] if choice.note.strip() else [asked]
