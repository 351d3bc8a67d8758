"""Tests that live inside source files."""

import pytest

from superloop.model.inline_tests import with_old_tests

RUST = """\
/// Doubles.
/// ```
/// assert_eq!(double(2), 4);
/// ```
pub fn double(n: i32) -> i32 { BODY }

#[cfg(test)]
mod tests {
    // A stray } or two.
    #[test]
    fn three() { assert_eq!(double(3), 6, "}{}", '}'); }
}

fn last() { BODY }
"""
PYTHON = '''\
def double(n):
    """Doubles.

    >>> double(2)
    4
    """
    return BODY


class Double(unittest.TestCase):
    def test_three(self):
        self.assertEqual(double(3), 6)
'''
VITEST = "export const double = (n) => BODY;\nif (import.meta.vitest) {\n  it('a', () => check(3, 6));\n}\n"
FILES = {"lib.rs": RUST, "app.py": PYTHON, "app.ts": VITEST}


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("lib.rs", "(3), 6", "(3), 9"),
        ("lib.rs", "(2), 4", "(2), 5"),
        ("lib.rs", "#[test]", "#[test] #[ignore]"),
        ("lib.rs", "#[cfg(test)]", "#[cfg(never)]\n#[cfg(test)]"),
        ("lib.rs", "Doubles.\n/// ```", "Doubles.\n/// ```ignore"),
        ("app.py", "    4\n", "    5\n"),
        ("app.py", "double(2)", "double(2)  # doctest: +SKIP"),
        ("app.py", "class", "@unittest.skip\nclass"),
        ("app.ts", "3, 6", "3, 9"),
    ],
)
def test_the_old_tests_go_back_around_the_new_code(file, old, new):
    mended = FILES[file].replace("BODY", "n + n")
    assert with_old_tests(file, FILES[file], mended.replace(old, new)) == mended


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("lib.rs", "Doubles.", "Adds n to itself."),
        ("app.py", "Doubles.", "Adds n to itself."),
        ("app.py", "    4\n", "    4\n    >>> double(5)\n    10\n"),
        ("app.py", "def double", "def broken(:\ndef double"),
    ],
)
def test_other_changes_stay(file, old, new):
    changed = FILES[file].replace(old, new)
    assert with_old_tests(file, FILES[file], changed).startswith(changed)


def test_a_deleted_test_module_comes_back():
    assert "fn three()" in with_old_tests("lib.rs", RUST, "pub fn double() {}\n")


def test_a_doctest_goes_with_its_function():
    assert ">>>" not in with_old_tests("app.py", PYTHON, "def other(): pass\n")
