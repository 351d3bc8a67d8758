"""Runs a command under the supervisor. Its input, output and exit are files in one folder."""

import os
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from pydantic import TypeAdapter

from superloop.config.privacy import private_folder
from superloop.model.ending import Exit
from superloop.model.errors import Problem
from superloop.model.secrets import Secret, hidden, in_order, secrets_in
from superloop.process.disk import is_full, require_room
from superloop.process.family import Family
from superloop.process.sandbox.bubblewrap import failure
from superloop.process.sandbox.launch import Launch, inside
from superloop.process.sandbox.profile import Sandbox
from superloop.process.sweep import MARK, sweep

SUPERVISOR = Path(__file__).with_name("supervisor.py")
POLL_SECONDS = 0.1
MAX_LINE_BYTES = 8 << 20
BLOCK_BYTES = 1 << 20
KILLED_INSIDE = 128
"""bubblewrap exits with this plus the number of the signal that ended the supervisor."""
EXIT = TypeAdapter(Exit)


@dataclass(frozen=True)
class Transcript:
    folder: Path
    secrets: Sequence[Secret] = ()
    """The values that are masked in all output that is read through the transcript."""

    @property
    def stdin(self) -> Path:
        return self.folder / "stdin"

    @property
    def stdout(self) -> Path:
        return self.folder / "stdout"

    @property
    def stderr(self) -> Path:
        return self.folder / "stderr"

    @property
    def outbox(self) -> Path:
        """The folder in which a sandboxed command leaves files. It cannot write the others."""
        return self.folder / "outbox"

    def begin(self, stdin: str = "") -> None:
        private_folder(self.folder)
        (self.folder / "exit").unlink(missing_ok=True)
        for file, text in (self.stdin, stdin), (self.stdout, ""), (self.stderr, ""):
            file.write_text(text, "utf-8", "replace")

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in (self.stdout, self.stderr) if file.exists())

    def lines(self, file: Path) -> "Lines":
        return Lines(file, self.secrets)

    def masked(self, text: str) -> str:
        return _masked(text.encode(), self.secrets)

    def tail(self, file: Path, size: int) -> str:
        if not file.exists():
            return ""
        with file.open("rb") as stream:
            # A secret that the cut goes through is read whole, so that its end does not show.
            margin = max((len(secret.text) for secret in self.secrets), default=0) * 4
            cut = max(0, stream.seek(0, os.SEEK_END) - size)
            before = cut - stream.seek(max(0, cut - margin))
            data = stream.read(before + size)
        whole = _masked(data, self.secrets)
        pairs = zip(whole, _masked(data[:before], self.secrets), strict=False)
        dropped = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        return whole[dropped:]

    def mask_on_disk(self, *more: Path) -> None:
        """Masks an ended command's files, since they are kept for longer than its secrets are known."""
        for file in (self.stdin, self.stdout, self.stderr, *more):
            if self.secrets and file.is_file() and not file.is_symlink():
                _mask_file(file, self.secrets)

    def exit(self) -> Exit:
        file = self.folder / "exit"
        words = file.read_text().split() if file.exists() else []
        return EXIT.validate_python({"how": words[0], "code": words[1]}) if words else Exit("stopped")


@dataclass(frozen=True)
class ExecEnv:
    """The folder and environment in which commands run. The environment holds the mark for `sweep`."""

    cwd: Path
    env: Mapping[str, str]
    most_output: float
    """The most output that one command may print, in bytes."""
    sandbox: Sandbox | None = None
    log: Callable[[str], None] = lambda _: None
    """Hears of each host that the sandbox refuses."""
    afterwards: Callable[[], None] = lambda: None
    """Undoes what a sandboxed command must not leave behind, once all its processes are gone."""
    secrets: Sequence[Secret] = ()
    """The run's known secrets. A command may read one from a file, without having it in a variable."""

    def transcript(self, folder: Path) -> Transcript:
        return Transcript(folder, in_order([*self.secrets, *secrets_in(self.env)]))

    def changing_sandbox(self, change: Callable[[Sandbox], Sandbox]) -> "ExecEnv":
        return replace(self, sandbox=change(self.sandbox)) if self.sandbox else self


def run(
    argv: Sequence[str],
    exec_env: ExecEnv,
    transcript: Transcript,
    seconds: float,
    should_stop: Callable[[], bool],
) -> Exit:
    """Runs a command until it and all that it started are gone. Call `transcript.begin` first."""
    if not (sandbox := exec_env.sandbox):
        words = [sys.executable, "-I", "-S", str(SUPERVISOR), str(transcript.folder), str(seconds), *argv]
        return _supervise(Launch(words, exec_env.env), exec_env, transcript, should_stop)
    with inside(sandbox, argv, exec_env.cwd, exec_env.env, transcript.folder, seconds) as launch:
        try:
            return _supervise(launch, exec_env, transcript, should_stop)
        finally:
            exec_env.afterwards()


def _supervise(
    launch: Launch, exec_env: ExecEnv, transcript: Transcript, should_stop: Callable[[], bool]
) -> Exit:
    supervisor = subprocess.Popen(
        launch.argv,
        cwd=exec_env.cwd,
        env=launch.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=launch.descriptors,
        start_new_session=True,
    )
    try:
        # It prints nothing, so its stdout becomes readable at the very moment that it exits.
        assert supervisor.stdout
        gone, is_over = select.poll(), False
        gone.register(supervisor.stdout)
        while not is_over:
            is_over = (
                bool(gone.poll(POLL_SECONDS * 1000))
                or transcript.size > exec_env.most_output
                or should_stop()
            )
            for refusal in launch.refusals():
                exec_env.log(transcript.masked(refusal))
    finally:
        _, crash = supervisor.communicate()
        if supervisor.returncode != 0:
            Family(supervisor.pid).signal(signal.SIGKILL)  # macOS hides the mark of its own programs
        if supervisor.returncode != 0 or sys.platform != "linux":
            sweep(exec_env.env[MARK])
        if is_full(exec_env.cwd) or is_full(transcript.folder):
            # Its output may be cut short, and its failure proves nothing. So it was only interrupted.
            (transcript.folder / "exit").unlink(missing_ok=True)
    require_room(exec_env.cwd, transcript.folder)
    if 0 < supervisor.returncode < KILLED_INSIDE:
        said = crash.decode(errors="replace").strip()[-300:]
        raise failure(said) if exec_env.sandbox else Problem(f"superloop's supervisor failed: {said}")
    return Exit("flooded") if transcript.size > exec_env.most_output else transcript.exit()


def _masked(output: bytes, secrets: Sequence[Secret]) -> str:
    return hidden(output.decode(errors="replace"), secrets)


def _mask_file(file: Path, secrets: Sequence[Secret]) -> None:
    def blocks() -> Iterator[str]:
        with file.open("rb") as stream:
            while block := stream.read(BLOCK_BYTES) + stream.readline(MAX_LINE_BYTES):
                yield block.decode(errors="surrogateescape")

    if any(hidden(block, secrets) != block for block in blocks()):
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
            draft.writelines(hidden(block, secrets).encode(errors="surrogateescape") for block in blocks())
        os.replace(draft.name, file)


@dataclass
class Lines:
    """Reads a growing file a line at a time. A line of over 8 MB comes in pieces."""

    file: Path
    secrets: Sequence[Secret] = ()
    offset: int = 0

    def read(self, *, to_end: bool = False) -> Iterator[str]:
        """Yields the new lines. Unless `to_end` is set, an unfinished last line is left for later."""
        if not self.file.exists():
            return
        with self.file.open("rb") as stream:
            stream.seek(self.offset)
            while line := stream.readline(MAX_LINE_BYTES):
                if not (to_end or line.endswith(b"\n") or len(line) == MAX_LINE_BYTES):
                    return
                self.offset += len(line)
                yield _masked(line, self.secrets)
