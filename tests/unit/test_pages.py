"""The steps of `superloop browse`, and which errors of a page count as new."""

import pytest

from superloop.browser.steps import parse
from superloop.model.checks import CheckResult
from superloop.model.errors import BadInput
from superloop.model.judging import judged
from superloop.model.page import Visit
from superloop.model.settings import Settings


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("click a", "No step asserts"),
        ("text p", "text SELECTOR TEXT"),
        ("count li many", "count SELECTOR N"),
        ("text p two words", "'words' is not a step"),
    ],
)
def test_bad_steps_are_refused_with_the_cause(words, said):
    with pytest.raises(BadInput, match=said):
        parse(words.split())


def result(*errors):
    visits = [Visit(url="/", steps=[], errors=errors)]
    return CheckResult(command="superloop browse", exit_code=0, output="", seconds=1, visits=visits)


@pytest.mark.parametrize(
    ("before", "after", "passes"),
    [
        ("GET /a.png 404", "GET /a.png 404", True),
        ("GET /api?t=1 500", "GET /api?t=2 500", True),
        ("GET /index-Bx3_aQ9z.js 404", "GET /index-Ck81Lm0p.js 404", True),
        ("console: at 1790000000", "console: at 1790000555", True),
        ("GET /a.png 404", "GET /b.png 404", False),
        ("GET /api 404", "GET /api 500", False),
        ("GET /tab-settings.js 404", "GET /tab-overview.js 404", False),
    ],
)
def test_an_error_is_new_unless_the_page_met_it_before(before, after, passes):
    assert judged(result(after), result(before), Settings()).passed is passes


def test_with_no_start_every_error_is_new():
    assert "met new errors in the page (oops)" in judged(result("oops"), None, Settings()).summary
