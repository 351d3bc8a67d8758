"""Runs the git program on one repository. Every call can be stopped, and a transfer is tried again."""

import math
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol, Self, TypeVar

from superloop.model.errors import Problem
from superloop.model.text import one_line
from superloop.process.environment import allowed
from superloop.process.sandbox import bubblewrap
from superloop.process.sandbox.profile import Sandbox
from superloop.workspace import credentials

T = TypeVar("T")
OLDEST = (2, 31)
# No monitor runs, no background process outlives a job, and mixed line ends stop nothing.
SETTINGS = (
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "core.safecrlf=false",
)
VARIABLES = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_DEFAULT_REF_FORMAT": "files",
    "GIT_LFS_FORCE_PROGRESS": "1",
}
IDENTITY = ("-c", "user.name=superloop", "-c", "user.email=superloop@localhost")
# git sets these for a hook. If one starts superloop, they would aim every call at that repository or author.
OF_A_HOOK = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR|AUTHOR_.*|COMMITTER_.*)")
PROGRESS = re.compile(r"% \(|, done\.\s*$|^(remote: )?(Total |Delta compression|Cloning into)|^hint: ")
TIME_LIMIT = 3600
GRACE_SECONDS = 20
"""A local call may go on this long after a stop, because it may be saving the agent's work."""
LAST_CALL_SECONDS = 5
RETRY_SECONDS = (1, 3)
POLL_SECONDS = 0.1


class GitFailed(Problem):
    def __init__(self, message: str, output: str = "") -> None:
        """`output` is all that git printed to stdout."""
        super().__init__(message)
        self.output = output


class GitStopped(Exception):
    """The call was ended because its job has to stop."""


class Output(NamedTuple):
    stdout: bytes
    stderr: str


class Guard(Protocol):
    """Protects the git of a sandboxed run from what was written inside."""

    def sandbox_for(self, git: "Git") -> Sandbox: ...

    def variables(self, git: "Git") -> Mapping[str, str]: ...

    def trusts_submodule(self, git: "Git", name: str) -> bool: ...


class _Process(subprocess.Popen[bytes]):
    def wait(self, timeout: float | None = None) -> int:
        """`communicate` calls this once git has closed its output. With a timeout it would sleep and poll."""
        return super().wait()


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    git_dir: Path | None = None
    """The git directory. Naming it keeps a deleted `.git` from sending git to a repository further up."""
    should_stop: Callable[[], bool] = bool
    stall: float = 120
    """A transfer that shows no progress for this many seconds has failed."""
    is_last_call: bool = False
    """If true, the job is stopping and this saves its work. So it goes on while it shows progress."""
    guard: Guard | None = None
    sandbox: Sandbox | None = None
    """If there is one, git itself runs in it."""
    hooks: Path = Path(os.devnull)
    """The folder with the hooks that git runs. By default it runs none."""

    @classmethod
    def of_user(cls, folder: Path) -> Self:
        """Opens a user's repository. A bare one is named outright, as `safe.bareRepository` wants."""
        is_bare = all((folder / part).exists() for part in ("HEAD", "objects", "refs"))
        return cls(folder, git_dir=folder if is_bare else None)

    def __call__(self, *args: str | Path, stdin: str = "") -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin)).removesuffix("\n")

    def raw(self, *args: str | Path, stdin: str = "") -> bytes:
        return self.run(*args, stdin=stdin).stdout

    def maybe(self, *args: str | Path, stdin: str = "") -> str | None:
        """Runs a git command, and returns None if it fails."""
        try:
            return self(*args, stdin=stdin)
        except GitFailed:
            return None

    def names(self, *args: str | Path, stdin: str = "") -> list[str]:
        """Runs a git command that is given `-z`, and splits its output into names."""
        return nul_split(self.raw(*args, stdin=stdin))

    def transfer(self, *args: str | Path, stdin: str = "") -> str:
        """Runs a command that talks to another repository. Give it `--progress`, if it takes that.

        A forge's token goes first. If that fails, the user's own credentials may still do.
        """
        if not (login := credentials.for_transfer(args)):
            return self._transfer(*args, stdin=stdin)
        try:
            return self.with_env(**login[1])._transfer(*login[0], *args, stdin=stdin)
        except GitFailed:
            with suppress(GitFailed):
                return self._transfer(*args, stdin=stdin)
            raise

    def _transfer(self, *args: str | Path, stdin: str) -> str:
        silence = LAST_CALL_SECONDS if self.is_last_call else self.stall
        return os.fsdecode(self.run(*args, stdin=stdin, silence=silence, grace=0).stdout)

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Repeats something that has failed, in case the fault passes."""
        for seconds in () if self.is_last_call else RETRY_SECONDS:
            with suppress(GitFailed):
                return attempt()
            for _ in range(round(seconds / POLL_SECONDS)):
                self.check_stop()
                time.sleep(POLL_SECONDS)
        return attempt()

    def check_stop(self) -> None:
        """Lets a long copy of files be stopped like a call."""
        if self.should_stop() and not self.is_last_call:
            raise GitStopped

    def on_users(self, folder: Path) -> Self:
        """Works like `of_user`, with this git's environment and reasons to stop."""
        return self.at(folder, self.of_user(folder).git_dir)

    def at(self, folder: Path, git_dir: Path | None = None) -> Self:
        """Returns git for another repository, with the same environment and the same reasons to stop."""
        return replace(self, folder=folder, git_dir=git_dir)

    def inside(self, sandbox: Sandbox | None) -> Self:
        return replace(self, sandbox=sandbox)

    def nested(self, folder: Path, git_dir: Path | None = None) -> Self:
        """Returns git for a repository in this workspace, whose settings anyone may have written."""
        return self.inside(self.guard.sandbox_for(self) if self.guard else None).at(folder, git_dir)

    def with_env(self, **variables: str | Path) -> Self:
        return replace(self, env={**self.env, **{name: str(value) for name, value in variables.items()}})

    def run(
        self, *args: str | Path, stdin: str = "", silence: float = TIME_LIMIT, grace: float = GRACE_SECONDS
    ) -> Output:
        """Fails after `silence` seconds with no output, and ends `grace` seconds after a stop."""
        with tempfile.TemporaryFile() if stdin else open(os.devnull, "r+b") as file:
            file.write(os.fsencode(stdin))
            file.seek(0)
            process = self._start(args, file.fileno())
        try:
            stdout, stderr = self._wait(process, silence, grace)
        except BaseException:
            _end(process)
            raise
        lines = re.split(r"[\r\n]+", stderr.decode(errors="replace"))
        said = " ".join(line for line in lines if not PROGRESS.search(line)).strip()
        if process.returncode and self.sandbox and said.startswith("bwrap: "):
            raise bubblewrap.failure(said)
        if process.returncode:
            said = said or stdout.decode(errors="replace") or f"exit {process.returncode}"
            raise GitFailed(f"git says: {one_line(said, 400)}", stdout.decode(errors="replace"))
        return Output(stdout, said)

    def _start(self, args: Iterable[str | Path], stdin: int) -> subprocess.Popen[bytes]:
        settings = f"core.hooksPath={self.hooks}", *SETTINGS
        options: list[str | Path] = ["-C", self.folder, *(word for each in settings for word in ("-c", each))]
        if self.git_dir:
            options += ["--git-dir", self.git_dir]
        if self.git_dir not in (None, self.folder):
            options += ["--work-tree", self.folder]
        prefix = bubblewrap.prefix(self.sandbox) if self.sandbox else []
        try:
            return _Process(
                [*prefix, "git", *options, *args],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**self._inherited(), **VARIABLES, **self.env},
                start_new_session=True,
            )
        except FileNotFoundError:
            raise GitFailed("git is not installed, or is not on PATH.") from None

    def _inherited(self) -> dict[str, str]:
        if self.sandbox:
            return allowed(["HOME", "LANG", "LC_*"])
        inherited = {name: value for name, value in os.environ.items() if not OF_A_HOOK.fullmatch(name)}
        return inherited | dict(self.guard.variables(self) if self.guard else {})

    def _wait(self, process: subprocess.Popen[bytes], silence: float, grace: float) -> tuple[bytes, bytes]:
        heard, size, stop_at = time.monotonic(), 0, math.inf
        while True:
            try:
                return process.communicate(timeout=POLL_SECONDS)
            except subprocess.TimeoutExpired as so_far:
                now, new_size = time.monotonic(), len(so_far.stdout or b"") + len(so_far.stderr or b"")
            if new_size != size:
                heard, size = now, new_size
            if self.should_stop() and not self.is_last_call:
                stop_at = min(stop_at, now + grace)
            if now >= stop_at:
                raise GitStopped
            if now > heard + silence:
                raise GitFailed(f"git made no progress for {silence:g} s.")


def _end(process: subprocess.Popen[bytes]) -> None:
    """Ends git and all that it started. SIGTERM comes first, so that it can remove its lock files."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
            os.killpg(process.pid, number)
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=1)
            return


@cache
def supported_version() -> str:
    """Returns what `git --version` prints, or raises if that git is too old."""
    said = Git(Path(os.sep))("--version")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST:
        raise GitFailed(f"superloop needs git {OLDEST[0]}.{OLDEST[1]} or newer, and this is {said}.")
    return said


def nul_joined(names: Iterable[str]) -> str:
    return "".join(f"{name}\0" for name in names)


def nul_split(output: bytes) -> list[str]:
    return [name for name in os.fsdecode(output).split("\0") if name]
