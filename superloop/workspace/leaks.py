"""Finds a run's known secrets in files that are about to be stored, and in commits.

A file that holds one is withheld: it stays in the workspace, and gets into no tree. So no commit, backup
or diff has it. Only what has changed is read, unless a secret is found and must be looked for in the base.
"""

import codecs
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from superloop.model.run import Run
from superloop.model.secrets import Secret, hidden
from superloop.model.text import listing, printable
from superloop.process.disk import is_beyond_link
from superloop.workspace import file_state, filters, known_secrets, text_search
from superloop.workspace.git import Git, GitFailed

CHUNK_BYTES = 1 << 20
BATCH_BYTES = 32 << 20


class Leaks:
    def __init__(self, git: Git, run: Run) -> None:
        self._git, self._run = git, run
        self.withheld: dict[str, list[str]] = {}
        """The files that have been withheld, each with the names of the secrets that it holds."""
        self.in_messages: list[str] = []
        """The names of the secrets that were found in the messages of an agent's commits."""

    @cached_property
    def secrets(self) -> list[Secret]:
        return known_secrets.of_run(self._run)

    def reset(self) -> None:
        """Forgets what was found, and learns the secrets anew."""
        self.withheld, self.in_messages = {}, []
        self.__dict__.pop("secrets", None)

    def masked(self, text: str) -> str:
        return hidden(text, self.secrets)

    def shown(self, name: str) -> str:
        return self.masked(printable(name))

    @property
    def files(self) -> list[str]:
        return [*map(self.shown, self.withheld)]

    def withhold(self, names: list[str]) -> list[str]:
        """Returns the files that must not be stored. Their own name, or a link's target, counts too."""
        if not self.secrets:
            return []
        for name in names:
            self.withheld.pop(name, None)
            if held := self._names_in_file(name):
                self.withheld[name] = held
        return [name for name in names if name in self.withheld]

    def objection(self) -> str | None:
        """Says what was found and what to do about it, without any value."""
        sentences = []
        if self.withheld:
            files = [f"{self.shown(name)} ({listing(held, 3)})" for name, held in self.withheld.items()]
            sentences.append(
                f"These files hold a secret, so they are not committed: {listing(files)}. "
                "They are still in the workspace. Take the value out, and read it from the environment "
                "or from its own file at run time."
            )
        if self.in_messages:
            sentences.append(
                f"A commit message held a secret ({listing(self.in_messages)}), so those commits were "
                "replaced by one with the same files. Keep secrets out of commit messages."
            )
        return " ".join(sentences) or None

    def in_commits(self, git: Git, revisions: Sequence[str]) -> list[str]:
        """Names the secrets in the commits that `git rev-list` lists: in a message, a path or a file."""
        if not self.secrets:
            return []
        ids = git("rev-list", "--ignore-missing", "--objects", "--no-object-names", *revisions, "--")
        return self._names_in(git.raw("cat-file", "--batch", stdin=batch) for batch in _batches(git, ids))

    def are_clean(self, git: Git, revisions: Sequence[str]) -> bool:
        """Returns True if an agent's commits hold no secret, and notes any that is in a message."""
        if not self.in_commits(git, revisions):
            return True
        self.in_messages = self._names_in([git.raw("rev-list", "--header", *revisions, "--")])
        return False

    def refuse_push(self, commit: str, there: Sequence[str]) -> None:
        """Raises if a push would hand over a secret. `there` names the commits that the receiver has.

        This catches a commit that was made before the secret was known, or outside a job.
        """
        if held := self.in_commits(self._git, [commit, "--not", self._run.work.base, *there]):
            raise GitFailed(
                f"The history of commit {commit[:12]} holds a secret ({listing(held)}), so it is not pushed. "
                "Copy the work without the secret to a branch of your own, or start the run again."
            )

    def _names_in_file(self, name: str) -> list[str]:
        path = self._git.folder / name
        if not os.path.lexists(path) or is_beyond_link(self._git.folder, name):
            return []
        held = self._names_in(self._chunks(path))
        if held and filters.ENCRYPTS.search(filters.of_files(self._git, [name]).get(name, "")):
            held = []
        return sorted({*held, *self._names_in([os.fsencode(name)])})

    def _names_in(self, contents: Iterable[bytes]) -> list[str]:
        found = {each for content in contents for each in self.secrets if each.is_leaked_by(content)}
        # The work that a revision starts from counts as its base, since the target has that already.
        for commit in filter(None, [self._run.work.base, self._run.work.round_start]):
            old = text_search.held_by(self._git, commit, {secret.text for secret in found})
            found = {secret for secret in found if secret.text not in old}
        return sorted({secret.name for secret in found})

    def _chunks(self, path: Path) -> Iterator[bytes]:
        """Yields a file in pieces that overlap, so that no secret is cut in two."""
        if path.is_symlink():
            yield os.fsencode(os.readlink(path))
        elif path.is_file():
            file_state.make_readable(path, deep=False)
            overlap, last = 4 * len(self.secrets[0].text), b""
            # git cannot store a file that cannot be read.
            with suppress(OSError), path.open("rb") as stream:
                is_utf_16 = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
                while chunk := stream.read(CHUNK_BYTES):
                    last = last[-overlap:] + (chunk.replace(b"\0", b"") if is_utf_16 else chunk)
                    yield last


def _batches(git: Git, ids: str) -> Iterator[str]:
    """Groups object ids, so that the content of one group fits in memory."""
    if not ids:
        return
    batch, total = "", 0
    for line in git("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=f"{ids}\n").splitlines():
        object_id, size = line.split()
        batch, total = f"{batch}{object_id}\n", total + int(size)
        if total > BATCH_BYTES:
            yield batch
            batch, total = "", 0
    if batch:
        yield batch
