"""Questions in what an agent says, and the instructions that their answers become."""

import pytest

from superloop.model.asking import OWN_WORDS, implied_question, instructions, marked_question, question_of
from superloop.model.errors import BadInput


@pytest.mark.parametrize(
    "answer",
    [
        "I stopped.\nQUESTION: Which?\nCHOICE: One\nCHOICE: Two",
        "## **QUESTION:** Which?\n\n- **CHOICE A:** One\n- **CHOICE B**: Two\n",
        "QUESTION: An earlier one?\nCHOICE: None\n`QUESTION:`\nWhich?\nCHOICE: One\nCHOICE: Two",
    ],
)
def test_the_last_marked_question_is_read_with_its_choices(answer):
    question = marked_question(answer)
    assert (question.text, question.choices) == ("Which?", {"1": "One", "2": "Two", "3": OWN_WORDS})


@pytest.mark.parametrize(
    "answer", ["Done.", "I had no QUESTION: all was clear.", "Question: why?", "QUESTION:", "QUESTION: None."]
)
def test_other_answers_have_no_marked_question(answer):
    assert marked_question(answer) is None


@pytest.mark.parametrize(
    ("answer", "asks"),
    [
        ("Should I drop the `old` table?", True),
        ("This needs your decision.", True),
        ("All tests pass.", False),
        ("It calls /items?page=2 and uses a ? b : c.", False),
    ],
)
def test_an_answer_may_read_like_a_question(answer, asks):
    assert (implied_question(answer) is not None) is asks


def test_an_instruction_repeats_the_question_and_own_words_need_a_note():
    question = question_of("Which?", ["One"])
    assert instructions(question, question.choose("1", None)) == [
        'The user was asked "Which?", and answered: One'
    ]
    assert instructions(question, question.choose("2", "Neither."))[1] == "Neither."
    with pytest.raises(BadInput, match="--note"):
        instructions(question, question.choose("2", " "))
