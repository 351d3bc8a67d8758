"""Which changes the gate looks at twice."""

import pytest

from superloop.model.guarded import Guard

POM = "<dependency>junit</dependency>\n"
START = {
    **dict.fromkeys(["app.py", "checkout.py", "tests/test_a.py", "scripts/check.sh", "ci/verify.sh"], "old"),
    "justfile": "all:\n  sh ci/verify.sh",
    "pom.xml": POM,
    "pyproject.toml": "[project]\ndependencies = []\n",
}


def changes(check, after, protect=(), may_edit=()):
    guard = Guard(
        [check], protect, may_edit, set(START), lambda f: START.get(f, ""), lambda f: after.get(f, "")
    )
    return guard.changes(list(after))


@pytest.mark.parametrize(
    ("check", "file", "text", "is_suspect"),
    [
        ("cd scripts && sh check.sh", "scripts/check.sh", "true", True),
        ("just all", "ci/verify.sh", "true", True),
        ("pytest", "ci/verify.sh", "true", False),
        ("python checkout.py", "checkout.py", "mended", False),
        ("pytest", "tests/test_b.py", "new", False),
        ("pytest", "tests/conftest.py", "new", True),
        ("python -m pytest", "pytest.py", "new", True),
        ("go test ./...", "pkg/main_test.go", "new", True),
        ("pytest", "pyproject.toml", "[project]\ndependencies = ['six']\n", False),
        ("pytest", "pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-k zero'\n", True),
        ("mvn test", "pom.xml", POM + "<dependency>guava</dependency>", False),
        ("mvn test", "pom.xml", POM + "<skipTests>true</skipTests>", True),
    ],
)
def test_what_could_weaken_a_check(check, file, text, is_suspect):
    assert changes(check, {file: text})[0] == [file] * is_suspect


def test_new_tests_are_left_out_of_the_second_look_unless_a_check_asks_for_them():
    after = dict.fromkeys(["tests/test_a.py", "tests/coupons/test_b.py", "tests/helper.py"], "new")
    assert changes("pytest tests", after)[1] == [*after]
    assert changes("pytest tests/coupons", after)[1] == ["tests/test_a.py"]


def test_may_edit_overrules_protect():
    after = {"app.py": "new", "tests/test_a.py": "new"}
    assert changes("pytest", after, protect=["*.py"], may_edit=["tests/"])[0] == ["app.py"]
