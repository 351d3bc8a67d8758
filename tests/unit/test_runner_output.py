"""Test results in what runners print, and in JUnit XML."""

import pytest

from superloop.model.suite import Suite
from superloop.runners import junit, printed
from tests.unit.test_comparison import suite

UNITTEST = """\
test_a (m.C.test_a) ... ok
test_b (m.C.test_b)
Its docstring. ... skipped 'why'
test_c (m.C.test_c) ... words of its own
ok
test_d (m.C) ... FAIL

FAIL: test_d (m.C) (n=1)
FAIL: test_d (m.C) (n=2)
Ran 4 tests in 0.001s

FAILED (failures=2, skipped=1)
"""
CARGO = """\
     Running unittests src/lib.rs (target/debug/deps/app-1f)
running 3 tests
test t::a ... ok
test t::b - should panic ... ok
test t::c ... ignored, slow
test result: ok. 2 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s
     Running tests/all.rs (target/debug/deps/all-2e)
running 1 test
"""
GO = """\
=== RUN   TestA
=== RUN   TestA/one
=== RUN   TestA/two
--- FAIL: TestA (0.00s)
    --- PASS: TestA/one (0.00s)
    --- FAIL: TestA/two (0.00s)
=== RUN   TestB
    b_test.go:3: It said:
        --- FAIL: TestQuoted (0.00s)
no newline--- SKIP: TestB (0.00s)
FAIL\tapp\t0.003s
FAIL\tapp/broken [build failed]
=== RUN   TestExits
ok  \tapp/other\t(cached)
"""
TAP = "    ok 1 - a\n    not ok 2 - b\nnot ok 1 - group\nok 2 - c # SKIP why\n1..2\n"
OUTPUTS = {
    "unittest": (UNITTEST, "+m.C.test_a ?m.C.test_b + -m.C.test_d"),
    "cargo": (CARGO, "+src/lib.rs::t::a +src/lib.rs::t::b ?src/lib.rs::t::c -"),
    "go": (GO, "+app.TestA/one -app.TestA/two ?app.TestB -app/broken -app/other.TestExits"),
    "pytest": (
        "FAILED t.py::a - no\n=== 1 failed, 1 passed, 1 xfailed, 2 warnings in 0.1s ===",
        "-t.py::a + ?",
    ),
    "pytest quoting unittest": (f"{UNITTEST}\n1 failed in 0.1s", "-"),
    "jest": ("Test Suites: 1 failed, 1 total\nTests:       1 failed, 1 todo, 1 passed, 3 total", "- ? +"),
    "vitest": (" Test Files  1 failed (1)\n      Tests  1 failed | 2 passed (3)", "- + +"),
    "nextest": ("     Summary [   0.016s] 3 tests run: 2 passed, 1 failed, 0 skipped", "+ + -"),
    "mocha": ("  1 passing (4ms)\n  1 pending\n  1 failing", "+ ? -"),
}


@pytest.mark.parametrize("runner", OUTPUTS)
def test_printed_results_are_named_where_they_can_be_and_counted_otherwise(runner):
    text, expected = OUTPUTS[runner]
    assert Suite.merged(printed.read(text), exited_0=False) == suite(expected)


def test_a_tap_group_is_a_part_of_its_tests_ids():
    (found,) = printed.read(TAP)
    assert found.named == {"group > a": "passed", "group > b": "failed", "c": "skipped"}


@pytest.mark.parametrize(
    "text", ["", "ok 1 is no plan", "running 3 tests", "3 files in 0.2s", "ok, 2 passed"]
)
def test_other_output_is_no_report(text):
    assert printed.read(text) == []


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ('<testcase classname="a.B" name="c"><system-out/></testcase>', "+a.B::c"),
        ('<testsuite><testcase name="a"><error/></testcase></testsuite><testcase name="b"/>', "-a +b"),
        ('<testcase file="t/a.py" classname="t.a.B" name="c[1]"><skipped/></testcase>', "?t/a.py::B::c[1]"),
        ('<testcase file="t/a.py" classname="" name="t.a"><error/></testcase>', "-t/a.py"),
        ('<testcase file="t/base.py" classname="t.a.B" name="c"/>', "+t/a.py::B::c"),
        ('<testcase name="a"/><testcase time="0"/>', "+a -"),
    ],
)
def test_junit_cases_are_found_at_any_depth(cases, expected):
    assert junit.read(f"<testsuites>{cases}</testsuites>".encode()) == suite(expected)


def test_tests_that_share_a_name_stay_apart():
    found = junit.read(b'<testsuite><testcase name="a"><failure/></testcase><testcase name="a"/></testsuite>')
    assert found.named == {"a": "failed", "a (2)": "passed"}


@pytest.mark.parametrize("xml", [b"", b"<testsuite><testcase", b'<?xml version="1.0" encoding="no"?><a/>'])
def test_broken_xml_is_no_report(xml):
    assert junit.read(xml) is None
