"""Which changes of a merge survive its resolution, for random edits of both sides, by real git."""

import random
from types import SimpleNamespace

import pytest

from superloop.checks.resolutions import Sides, lost_changes
from superloop.model.hunks import Fate, Hunk, fate_of
from superloop.model.target import Target
from superloop.workspace.commits import Commits
from superloop.workspace.git import Git
from tests.harness.repo import Repo

RUN = SimpleNamespace(target=Target(location="/"), work=SimpleNamespace(may_lose=[]))
OLD, NEW, OTHER = [b"old\n"], [b"new\n"], [b"other\n"]


@pytest.mark.parametrize(
    ("change", "edits", "fate"),
    [
        (Hunk(5, NEW, OLD), [], Fate.KEPT),
        (Hunk(5, NEW, OLD), [Hunk(6, OTHER, [])], Fate.KEPT),
        (Hunk(5, NEW, OLD), [Hunk(5, NEW, OLD)], Fate.UNDONE),
        (Hunk(5, NEW, OLD), [Hunk(5, NEW, OTHER)], Fate.REWRITTEN),
        (Hunk(5, NEW, OLD), [Hunk(6, [], OLD)], Fate.REWRITTEN),
        (Hunk(5, NEW, []), [Hunk(5, NEW, [])], Fate.UNDONE),
        (Hunk(5, NEW, []), [Hunk(5, NEW, []), Hunk(20, [], NEW)], Fate.REWRITTEN),
        (Hunk(5, [], OLD), [Hunk(5, [], OLD)], Fate.UNDONE),
        (Hunk(5, [], OLD), [Hunk(20, [], OLD)], Fate.REWRITTEN),
        (Hunk(5, [], OTHER), [Hunk(20, [], OTHER)], Fate.KEPT),
        (Hunk(5, [*NEW, b"\n"], []), [Hunk(6, [b"\n"], [])], Fate.KEPT),
    ],
)
def test_the_fate_of_one_hunk(change, edits, fate):
    assert fate_of(change, edits, NEW + OTHER) is fate


class Merging:
    def __init__(self, folder, files):
        self.repo = Repo(folder, files)
        self.base = self.repo.git("rev-parse", "HEAD")

    def commit(self, files, *commands):
        self.repo.git("checkout", "--quiet", "--force", "--detach", self.base)
        for command in commands:
            self.repo.git(*command.split())
        return self.repo.commit(files)

    def lost(self, ours, theirs, result):
        git_dir = self.repo.path / ".git"
        bare = self.repo.path.with_name("bare")
        if not bare.exists():
            self.repo.git("init", "--quiet", "--bare", "--template=", bare)
            (bare / "objects/info/alternates").write_text(f"{git_dir}/objects\n")
        return lost_changes(RUN, Commits(Git(bare, git_dir=bare)), Sides(ours, theirs), result)


def function(name, body):
    return f"def {name}():\n    {body}\n    return None\n\n\n"


@pytest.mark.parametrize("seed", range(12))
def test_any_settling_of_the_conflict_passes_and_any_lost_hunk_is_found(tmp_path, seed):
    """The functions have repeated lines, and a heading whose underline looks like a conflict marker."""
    rng = random.Random(seed)
    base = [function(f"f{n}", f"step({n})\n=======") for n in range(8)]
    conflict, of_ours, of_theirs = rng.sample([0, 2, 4, 6], 3)

    def edit(n):
        return rng.choice([function(f"f{n}", "edited()"), "", base[n] + function(f"g{n}", "added()")])

    edits = {of_ours: edit(of_ours), of_theirs: edit(of_theirs)}
    merging = Merging(tmp_path / "repo", {"f": "".join(base)})

    def version(settled, *kept):
        parts = dict(enumerate(base)) | {n: edits[n] for n in kept}
        parts[conflict] = base[conflict].replace(f"step({conflict})", settled)
        return merging.commit({"f": "".join(parts.values())})

    ours, theirs = version("ours()", of_ours), version("theirs()", of_theirs)
    settled = rng.choice(["ours()", "theirs()", "ours()\n    theirs()", "neither()"])
    assert merging.lost(ours, theirs, version(settled, of_ours, of_theirs)) is None
    assert merging.lost(ours, theirs, version(settled, of_ours)).protected
    assert not merging.lost(ours, theirs, version(settled, of_theirs)).protected


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"new": ""}, "status"),
        ({"binary": "\0changed"}, "status"),
        ({}, "rm other"),
        ({}, "mv other renamed"),
        ({"script": "#!/bin/sh\n"}, "status"),
    ],
    ids=["a new file", "a binary file", "a deletion", "a new name", "a new mode"],
)
def test_a_change_to_a_whole_file_is_found_too(tmp_path, files, command):
    merging = Merging(
        tmp_path / "repo", {"f": "base\n", "other": "1\n2\n3\n", "binary": "\0", "script": "#!/bin/sh\n"}
    )
    merging.repo.git("update-index", "--chmod=-x", "script")
    merging.repo.git("commit", "--quiet", "--amend", "--no-edit")
    merging.base = merging.repo.git("rev-parse", "HEAD")
    ours, theirs = merging.commit({"f": "ours\n"}), merging.commit(files | {"f": "theirs\n"}, command)
    assert merging.lost(ours, theirs, merging.commit(files | {"f": "both\n"}, command)) is None
    assert merging.lost(ours, theirs, merging.commit({"f": "both\n"})).protected


@pytest.mark.parametrize("settled", ["ours", "both", "both\n"])
def test_a_conflict_in_a_last_line_with_no_newline_is_no_other_change(tmp_path, settled):
    merging = Merging(tmp_path / "repo", {"f": "one\ntwo\nlast"})
    ours, theirs, result = (
        merging.commit({"f": f"one\ntwo\n{last}"}) for last in ("ours", "theirs", settled)
    )
    assert merging.lost(ours, theirs, result) is None
