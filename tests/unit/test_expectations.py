"""Which golden files, snapshots, fixtures and examples are guarded."""

import pytest

from superloop.model.guarded import Guard

EXAMPLE = "Use it so:\n\n>>> double(3)\n6\n"


def guard(before, after, check="make test", may_edit=()):
    return Guard([check], (), may_edit, set(before), lambda f: before.get(f, ""), lambda f: after.get(f, ""))


@pytest.mark.parametrize(
    ("check", "file", "is_guarded"),
    [
        ("pytest", "fixtures/users.json", True),
        ("pytest", "cli/help.golden", True),
        ("pytest", "json_testcases/gcd.json", True),
        ("jest", "src/app.snap", True),
        ("pytest", "src/fixtures.py", False),
        ("pytest", "data/users.json", False),
        ("./app | diff - out.txt", "out.txt", True),
        ("cmp out.txt expected.txt", "out.txt", False),
        ("diff <(python app.py) out.txt", "app.py", False),
        ("git diff --exit-code out.txt", "out.txt", False),
    ],
)
def test_an_expectation_is_known_by_its_name_or_by_a_comparison(check, file, is_guarded):
    assert guard({file: "old"}, {file: "new"}, check).changes([file])[0] == [file] * is_guarded


def test_a_comparison_in_a_recipe_counts_too():
    before = {"Makefile": "test:\n\t./app | diff - out.txt\n", "out.txt": "6"}
    assert guard(before, {"out.txt": "9"}).changes(["out.txt"])[0] == ["out.txt"]


def test_a_new_expectation_is_free_and_so_is_one_that_may_be_edited():
    before, after = {"a.golden": "old"}, {"a.golden": "new", "b.golden": "new"}
    assert guard(before, after, may_edit=["a.golden"]).changes([*after]) == ([], [])


@pytest.mark.parametrize(
    ("text", "is_guarded"),
    [(EXAMPLE.replace("6", "9"), True), (f"New words. {EXAMPLE}>>> double(1)\n2\n", False)],
)
def test_the_examples_in_a_document_are_guarded_but_not_its_prose(text, is_guarded):
    assert bool(guard({"README.md": EXAMPLE}, {"README.md": text}).changes(["README.md"])[0]) is is_guarded


@pytest.mark.parametrize(("text", "only_adds"), [("a\nnew\nb\n", True), ("a\nnew\n", False)])
def test_a_fixture_may_gain_lines(text, only_adds):
    assert guard({"fixture.csv": "a\nb\n"}, {"fixture.csv": text}).only_adds("fixture.csv") is only_adds


def test_a_new_test_module_is_told_from_a_new_helper():
    after = dict.fromkeys(["tests/test_b.py", "tests/helper.py", "tests/b_test.json", "b.py"], "new")
    assert guard({"tests/test_a.py": ""}, after).new_test_modules([*after]) == ["tests/test_b.py"]
