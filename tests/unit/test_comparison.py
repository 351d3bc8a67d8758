"""What became of a command's tests, and which of them a glob selects."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from superloop.model.checks import CheckReport, CheckResult
from superloop.model.comparison import FAILING, LOST, compare
from superloop.model.judging import failed_for_sure, gains, judged, without_flaky_failures
from superloop.model.settings import Settings
from superloop.model.suite import State, Suite, selects

SIGNS = {"+": State.PASSED, "-": State.FAILED, "?": State.SKIPPED}


def suite(text):
    """Each word is a sign and a name. A sign alone is a test that was only counted."""
    tests = [(word[1:], SIGNS[word[0]]) for word in text.split()]
    totals = {state: sum(own is state for _, own in tests) for state in State}
    return Suite.of([test for test in tests if test[0]], totals)


def result(text, exit_code=1, start=None, **settings):
    bare = CheckResult(command="test", exit_code=exit_code, output="", seconds=0, suite=suite(text))
    return judged(bare, start or bare, Settings(check=["test"], **settings))


@pytest.mark.parametrize(
    ("start", "now", "summary"),
    [
        ("-a +b", "+a +b +c", "1 mended, 1 still pass, 1 added"),
        ("-a +b", "-a -b -c", "1 broken, 1 new and failing, 1 failed before and still fail"),
        ("-a +b", "?a ?b", "2 newly skipped"),
        ("-a +b", "+c +d", "2 added, 1 failed before and did not run, 1 passed before and did not run"),
        ("?a ?b ?c", "?a +b", "1 added, 1 skipped"),
        ("-f.py", "+f.py::a +f.py::b ?f.py::c", "2 mended, 1 skipped"),
        ("-f.py", "?f.py::a", "1 newly skipped"),
        ("-test_a", "+tests.test_a.Case.test_b", "1 mended"),
        ("+t[0.31]", "+t[0.52]", "1 still pass"),
        ("-t[1] +t[2]", "+t[2] +t[3]", "1 still pass, 1 added, 1 failed before and did not run"),
        ("-a + +", "+ + +", "1 mended, 2 still pass, by counts"),
        ("-a + +", "+ +", "2 still pass, 1 failed before and did not run, by counts"),
        ("- + +", "? + + +", "2 still pass, 1 added, 1 newly skipped, by counts"),
        ("-a + +", "-b + +", "1 mended, 1 still pass, 1 broken, by counts"),
        ("", "", "no test ran"),
    ],
)
def test_each_test_is_compared_with_its_own_start(start, now, summary):
    assert compare(suite(start), suite(now)).summary == summary


@pytest.mark.parametrize(("now", "lost"), [("? + + +", 0), ("? + +", 1)])
def test_a_nameless_skip_is_new_only_if_enough_tests_pass(now, lost):
    assert compare(suite("- + +"), suite(now), skips_are_new=True).count(*LOST) == lost


@pytest.mark.parametrize(("start", "is_missing"), [("+a", True), ("+", True), ("", False)])
def test_a_report_is_missing_only_if_the_start_had_tests(start, is_missing):
    assert compare(suite(start), None).report_missing is is_missing


SUITES = st.lists(st.tuples(st.sampled_from("+-?"), st.sampled_from(["", "", *"abcd"])), max_size=8).map(
    lambda tests: suite(" ".join(map("".join, tests)))
)


@given(SUITES, SUITES, st.booleans())
def test_a_suite_with_no_fault_has_no_failure_and_a_pass_for_each_test_that_ran(start, now, skips_are_new):
    def total(suite, *states):
        return sum(len(suite.names(state)) + suite.unnamed.get(state, 0) for state in states)

    tests = compare(start, now, skips_are_new=skips_are_new)
    assert tests.count(*FAILING) == total(now, State.FAILED)
    if not tests.count(*FAILING, *LOST):
        assert total(now, State.PASSED) >= total(start, State.PASSED, State.FAILED)


@pytest.mark.parametrize(
    ("now", "exit_code", "passes"),
    [
        ("+wanted -old +fine", 1, True),
        ("+wanted -old +fine", None, False),
        ("-wanted +old +fine", 1, False),
        ("+wanted -old -fine", 1, False),
        ("+wanted -old +fine -new", 1, False),
        ("+wanted +old +fine", 1, False),
        ("-wanted -old +fine", 0, False),
    ],
)
def test_must_pass_tolerates_only_the_other_old_failures(now, exit_code, passes):
    start = result("-wanted -old +fine")
    assert result(now, exit_code, start, must_pass=["wanted"]).passed is passes


@pytest.mark.parametrize(("second", "is_sure"), [("-a +b", True), ("-a -b", True), ("+a -b", False)])
def test_only_a_failure_that_repeats_counts_at_the_start(second, is_sure):
    both = without_flaky_failures(result("-a +b"), result(second))
    assert failed_for_sure(judged(both, both, Settings())) is is_sure


@pytest.mark.parametrize(
    ("now", "count"), [("+a -b +c", 1), ("-a -b +c +d", 0), ("+a -b -c", 0), ("+a ?b +c", 0), ("+a -b", 0)]
)
def test_a_gain_is_a_mended_test_where_none_is_broken_or_lost(now, count):
    start = result("-a -b +c")
    assert len(gains(CheckReport(commit="", results=[result(now, 1, start)]), {"test": start})) == count


def test_the_brief_form_keeps_the_counts_and_says_how_many_names_it_left_out():
    tests = compare(Suite(), suite(" ".join(f"-t{n}" for n in range(100)))).brief
    assert len(tests.named(*FAILING)) == 20
    assert tests.listed(*FAILING)[0].endswith("t7 and 92 more.")


@pytest.mark.parametrize(("exited_0", "state"), [(True, State.PASSED), (False, State.FAILED)])
def test_a_test_that_ran_twice_has_the_state_that_fits_the_exit_code(exited_0, state):
    assert Suite.merged([suite("-a"), suite("+a"), suite("?a")], exited_0=exited_0).named == {"a": state}


@pytest.mark.parametrize(
    ("pattern", "is_selected"),
    [
        *[(each, True) for each in ("test_add", "Cart::test_add", "./tests/", "tests/test_cart.py", "*add*")],
        *[(each, True) for each in ("test_add[2-a]", "test_ad?", "new:test_add", "test_[a-c]dd")],
        *[(each, False) for each in ("test_ad", "add", "test_add[3-a]", "cart", "Cart::test_remove")],
    ],
)
def test_a_glob_selects_whole_parts_of_an_id(pattern, is_selected):
    assert selects(pattern, "tests/test_cart.py::Cart::test_add[2-a]") is is_selected
