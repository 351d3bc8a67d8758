"""Globs mean what they do to git."""

import os
import random
import subprocess

import pytest

from superloop.model.globs import matches
from superloop.workspace.expand import expand
from tests.harness.repo import GIT_ENV

NAMES = ["a", "b", "ab", "a.py", "b.py", ".a", "A1", "a b", "[a]", "a-", "a]", "a*", "!a", "a\nb", "a\\b"]
PIECES = [
    "a",
    "b",
    ".py",
    "*",
    "*",
    "?",
    "[ab]",
    "[!a]",
    "[^b]",
    "[a-b]",
    "[b-a]",
    "[]a]",
    "[a-]",
    "[[]",
    "[",
]
PIECES += ["]", "[[:upper:]]", "[![:digit:]a]", "\\*", "\\a", "[\\]]", "[*]", "[!]", "\\\\"]


@pytest.mark.parametrize(
    ("glob", "file", "matched"),
    [
        ("**/schema/**/*.json", "api/schema/a.json", True),
        ("src/*.py", "src/deep/x.py", False),
        ("data", "a/data/x.csv", True),
        ("./a/data/", "a/data/x.csv", True),
        ("./data", "a/data/x.csv", False),
        ("dat", "a/data/x.csv", False),
        (".", "a/data/x.csv", True),
        ("vendor/", "vendor", True),  # git lists a submodule as a file
        ("app/[id]", "app/[id]/page.tsx", True),
        ("../lib/*.py", "../lib/a.py", True),
        ("!a", "b", False),
        ("#a", "b/#a", True),
        ("tests/a.py::test_b[z-a\\", "tests/a.py", False),
        ("*a" * 40 + "b", "a" * 200, False),
    ],
)
def test_globs_as_people_write_them(glob, file, matched):
    assert matches(file, [glob]) is matched


def random_files(chance):
    paths = {"/".join(chance.choices(NAMES, k=chance.randint(1, 4))) for _ in range(250)}
    return sorted(path for path in paths if not any(other.startswith(f"{path}/") for other in paths))


def random_glob(chance):
    def part():
        # Next to other characters, git reads two stars differently from version to version.
        mixed = "".join(chance.choices(PIECES, k=chance.randint(1, 3)))
        return chance.choice(["**", "*", chance.choice(NAMES[:6]), mixed.replace("**", "*?")])

    return "/".join(part() for _ in range(chance.randint(1, 3)))


def untracked(repo, *arguments):
    command = ["git", "ls-files", "-z", "--others", *arguments]
    listed = subprocess.run(command, cwd=repo, env=GIT_ENV, capture_output=True, text=True, check=True)
    return set(listed.stdout.split("\0")[:-1])


@pytest.mark.parametrize("seed", range(3))
def test_a_glob_matches_what_git_ignores_and_the_path_that_it_spells(repo, seed):
    chance = random.Random(seed)
    files = random_files(chance)
    repo.write(dict.fromkeys(files, ""))
    for _ in range(300):
        glob = chance.choice(["", "", "/"]) + random_glob(chance) + chance.choice(["", "", "/"])
        spelled = {file for file in files if f"{file}/".startswith(f"{glob.strip('/')}/")}
        expected = untracked(repo, "--ignored", f"--exclude={glob}") | spelled
        assert {file for file in files if matches(file, [glob])} == expected, glob


@pytest.mark.parametrize("seed", range(3))
def test_a_glob_expands_to_what_git_matches_from_the_root(repo, seed):
    chance = random.Random(seed)
    files = [file for file in random_files(chance) if "[" not in file and "\\" not in file]
    repo.write(dict.fromkeys(files, ""))
    for _ in range(100):
        glob = random_glob(chance)
        found = tuple(f"{os.path.relpath(path, repo)}/" for path in expand(repo.path, glob))
        taken = {file for file in files if f"{file}/".startswith(found)}
        assert taken == untracked(repo, "--ignored", f"--exclude=/{glob}"), glob
