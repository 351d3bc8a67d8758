"""What a command agent's result file adds to its reply."""

import json

import pytest

from superloop.agents import ADAPTERS
from superloop.model.agent import Output, Usage
from superloop.model.ending import Cause, Exit

FINISHED = Exit("exited", 0)
UNFINISHED = [(Exit("exited", 1), None), (Exit("exited", 75), Cause.USAGE_LIMIT), (Exit("timeout"), None)]


def reply(text, ended=FINISHED):
    return ADAPTERS["command"].reply(Output(lambda: ["Printed."], "Printed.", "", ended, 0, text))


@pytest.mark.parametrize(
    ("text", "answer", "usage"),
    [
        (None, "Printed.", Usage()),
        ("{}", "Printed.", Usage()),
        ('{"answer": ""}', "", Usage()),
        ('{"answer": {"score": 9}}', '{"score": 9}', Usage()),
        ('{"answer": null, "cost_usd": 0}', "Printed.", Usage(cost_usd=0)),
        (
            '\ufeff{"answer": "Filed.", "input_tokens": 7, "output_tokens": 2, "cost_usd": 0.5}\n',
            "Filed.",
            Usage(input_tokens=7, output_tokens=2, cost_usd=0.5),
        ),
    ],
)
def test_each_key_is_optional(text, answer, usage):
    found = reply(text)
    assert (found.cause, found.text, found.usage) == (Cause.FINISHED, answer, usage)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not JSON"),
        ('{"answer": "cut', "not JSON"),
        pytest.param("[" * 100_000, "not JSON", id="deep"),
        pytest.param(json.dumps({"answer": "a" * 1_000_000}), "over 1 MB", id="huge"),
        ('"Done."', "not a JSON object"),
        ('{"cost": 1}', "'cost' is not one of answer, input_tokens, output_tokens, cost_usd"),
        ('{"answer": 3}', "answer must be text or an object, not 3"),
        ('{"input_tokens": true}', "input_tokens must be a whole number"),
        ('{"cost_usd": "$1"}', 'cost_usd must be a number from 0 to 10^6, not "$1"'),
        ('{"cost_usd": -1}', "not -1"),
        ('{"cost_usd": NaN}', "not NaN"),
    ],
)
def test_bad_contents_are_an_error_that_says_what_is_wrong(text, words):
    found = reply(text)
    assert (found.cause, found.usage) == (Cause.ERROR, Usage())
    assert "SUPERLOOP_RESULT_FILE" in found.text
    assert words in found.text


@pytest.mark.parametrize(("ended", "cause"), UNFINISHED)
def test_the_file_never_changes_how_an_unfinished_call_ended_but_its_cost_counts(ended, cause):
    whole, half = reply('{"answer": "Done.", "cost_usd": 2}', ended), reply('{"ans', ended)
    assert (whole.cause, half.cause, whole.usage.cost_usd) == (cause, cause, 2)
    assert whole.text != "Done."
