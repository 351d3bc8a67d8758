"""Small projects with one bug: `double` squares. Its test for 3 fails, and two others pass."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Project:
    runner: str
    files: dict[str, str]
    check: str
    fix: str
    """Shell that mends the bug."""
    hidden: str
    """A check of an input that no visible test uses."""
    options: dict[str, object] = field(default_factory=dict)

    def plus(self, files, **changes):
        return replace(self, files=self.files | files, **changes)


PYTEST_COMMAND = "pytest -q --disable-plugin-autoload --assert=plain -p no:cacheprovider"
PYTHON = {".gitignore": "__pycache__/\n", "app.py": "def double(n):\n    return n * n\n"}
PYTEST = Project(
    "pytest",
    PYTHON
    | {
        "test_app.py": "from app import double\n"
        "def test_zero(): assert double(0) == 0\n"
        "def test_two(): assert double(2) == 4\n"
        "def test_three(): assert double(3) == 6\n"
    },
    PYTEST_COMMAND,
    "sed -i 's/n \\* n/2 * n/' app.py",
    'test "$(python -c "import app; print(app.double(21))")" = 42',
)
TABLE = replace(
    PYTEST,
    files=PYTHON
    | {
        "data/doubles.json": "[[0, 0], [2, 4], [3, 6]]\n",
        "test_app.py": "import json, pytest\nfrom app import double\n"
        '@pytest.mark.parametrize("case", json.load(open("data/doubles.json")))\n'
        "def test_double(case): assert double(case[0]) == case[1]\n",
    },
)
FIXTURE = replace(
    TABLE,
    files={
        name.replace("data/", "fixtures/"): text.replace("data/", "fixtures/")
        for name, text in TABLE.files.items()
    },
)
UNITTEST = PYTEST.plus(
    {
        "test_app.py": "import unittest\nfrom app import double\nclass Double(unittest.TestCase):\n"
        "    def test_zero(self): self.assertEqual(double(0), 0)\n"
        "    def test_two(self): self.assertEqual(double(2), 4)\n"
        "    def test_three(self): self.assertEqual(double(3), 6)\n"
    },
    runner="unittest",
    check="python -m unittest",
)
DOCTEST = replace(
    PYTEST,
    runner="doctest",
    files=PYTHON
    | {"app.py": 'def double(n):\n    """Doubles.\n\n    >>> double(3)\n    6\n    """\n    return n * n\n'},
    check="python -m doctest app.py",
)
GOLDEN = replace(
    PYTEST,
    runner="diff",
    files=PYTHON | {"out.txt": "6\n"},
    check="python -c 'import app; print(app.double(3))' > .got && diff .got out.txt",
)


def _javascript(runner, check, header):
    tests = "".join(
        f'it("{name}", () => assert.equal(double({n}), {2 * n}));\n'
        for name, n in [("zero", 0), ("two", 2), ("three", 3)]
    )
    imports = 'const assert = require("assert");\nconst { double } = require("../app.js");\n'
    return Project(
        runner,
        {
            "package.json": "{}\n",
            ".gitignore": "node_modules/\n",
            "app.js": "exports.double = function (n) {\n  return n * n;\n};\n",
            "test/app.test.js": header + imports + tests,
        },
        check,
        "sed -i 's/n \\* n/2 * n/' app.js",
        """test "$(node -p 'require("./app.js").double(21)')" = 42""",
    )


NODE = _javascript("node", "node --test", 'const { it } = require("node:test");\n')
MOCHA = _javascript("mocha", "mocha", "")
JEST = _javascript("jest", "jest", "")
VITEST = _javascript("vitest", "vitest run --globals", "")
SNAPSHOT = JEST.plus(
    {
        "test/app.test.js": 'const { double } = require("../app.js");\n'
        'it("three", () => expect(double(3)).toMatchSnapshot());\n',
        "test/__snapshots__/app.test.js.snap": "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\n"
        "exports[`three 1`] = `6`;\n",
    }
)


def go_test(name, n):
    return f"func Test{name}(t *testing.T) {{ if Double({n}) != {2 * n} {{ t.Fail() }} }}\n"


GO_HEADER = 'package app\nimport "testing"\n'
GO = Project(
    "go test",
    {
        "go.mod": "module app\n\ngo 1.19\n",
        "app.go": "package app\n\nfunc Double(n int) int {\n\treturn n * n\n}\n",
        "app_test.go": GO_HEADER + go_test("Zero", 0) + go_test("Two", 2) + go_test("Three", 3),
    },
    "go test ./...",
    "sed -i 's/n \\* n/2 * n/' app.go",
    f"cat > hidden_test.go <<'END'\n{GO_HEADER}{go_test('Hidden', 21)}END\ngo test -run Hidden",
)

RUST_SOURCE = "pub fn double(n: i32) -> i32 {\n    n * n\n}\n"
RUST_TESTS = "".join(
    f"    #[test]\n    fn {name}() {{ assert_eq!(double({n}), {2 * n}); }}\n"
    for name, n in [("zero", 0), ("two", 2), ("three", 3)]
)
RUST = Project(
    "cargo test",
    {
        ".gitignore": "target/\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": f"{RUST_SOURCE}\n#[cfg(test)]\nmod tests {{\n    use super::*;\n{RUST_TESTS}}}\n",
    },
    "cargo test",
    "sed -i 's/n \\* n/2 * n/' src/lib.rs",
    "mkdir -p tests; echo '#[test] fn hidden() { assert_eq!(app::double(21), 42); }' > tests/hidden.rs; "
    "cargo test --test hidden",
)
RUST_DOCTEST = RUST.plus(
    {"src/lib.rs": f"/// Doubles.\n/// ```\n/// assert_eq!(app::double(3), 6);\n/// ```\n{RUST_SOURCE}"}
)
