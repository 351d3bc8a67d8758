"""Reads the commits of one of our own repositories, and mixes their files. It touches no work tree."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from superloop.workspace.git import IDENTITY, Git, nul_joined

DIFF_OPTIONS = (
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--submodule=short",
    "--src-prefix=a/",
    "--dst-prefix=b/",
)
DIFF = ("-c", "core.quotePath=false", "diff", *DIFF_OPTIONS)


@dataclass(frozen=True)
class Commits:
    """Wherever a method takes a commit, a tree will do, except for `onto` in `mixed_commit`."""

    git: Git

    def files(self, commit: str) -> list[str]:
        return self.git.names("ls-tree", "-r", "-z", "--name-only", commit)

    def text(self, commit: str, file: str) -> str:
        """Returns a file's text without its last newline, or an empty string if there is no such file."""
        return self.git.maybe("cat-file", "blob", f"{commit}:{file}") or ""

    def content(self, commit: str, file: str) -> bytes:
        """Returns a file's bytes, or none if there is no such file."""
        name = f"{commit}:{file}"
        return (
            self.git.raw("cat-file", "blob", name)
            if self.git.maybe("cat-file", "-t", name) == "blob"
            else b""
        )

    def changed_files(self, old: str, new: str) -> list[str]:
        return self.git.names("diff-tree", "-r", "--name-only", "--no-renames", "-z", old, new, "--")

    def patch(self, old: str, new: str, files: Sequence[str], *options: str) -> bytes:
        return self.git.raw(*DIFF, *options, old, self.mixed_tree(old, new, files), "--")

    def mixed_tree(self, onto: str, source: str, files: Sequence[str]) -> str:
        """Returns the tree of `onto`, with `files` as they are in `source`."""
        wanted = set(files)
        entries = [e for e in self.git.names("ls-tree", "-r", "-z", source) if e.partition("\t")[2] in wanted]
        index = self._index_of(onto)
        index("update-index", "--force-remove", "-z", "--stdin", stdin=nul_joined(files))
        index("update-index", "-z", "--index-info", stdin=nul_joined(entries))
        return index("write-tree")

    def tree_with(self, onto: str, texts: Mapping[str, str]) -> str:
        """Returns the tree of `onto`, with new text in some of its files."""
        entries = []
        for file, text in texts.items():
            mode = self.git("--literal-pathspecs", "ls-tree", onto, "--", file).split()[0]
            entries.append(f"{mode} {self.git('hash-object', '-w', '--stdin', stdin=text)}\t{file}")
        index = self._index_of(onto)
        index("update-index", "-z", "--index-info", stdin=nul_joined(entries))
        return index("write-tree")

    def mixed_commit(self, onto: str, source: str, files: Sequence[str]) -> str:
        """Commits `mixed_tree` after `onto`, off the branch, so that a check still finds the history.

        The commit takes the date of `onto`, so that the same files always give the same commit.
        """
        date = self.git("log", "-1", "--no-show-signature", "--format=%cI", onto, "--")
        dated = self.git.with_env(GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)
        command = "commit-tree", "--no-gpg-sign", "-p", onto, self.mixed_tree(onto, source, files)
        return dated(*IDENTITY, *command, stdin="Some files swapped, for checking\n")

    def _index_of(self, commit: str) -> Git:
        assert self.git.git_dir
        index = self.git.with_env(GIT_INDEX_FILE=os.path.join(self.git.git_dir, "mixed.index"))
        index("read-tree", commit)
        return index
