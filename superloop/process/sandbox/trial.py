"""Tries the real sandbox on a command that does nothing."""

import os
import tempfile
from pathlib import Path

from superloop.process import command
from superloop.process.command import ExecEnv, Transcript
from superloop.process.sandbox import bubblewrap, toolchains
from superloop.process.sandbox.profile import Sandbox
from superloop.process.sweep import MARK

SECONDS = 30


def require_sandbox(path: str) -> None:
    """Raises NoSandbox, which names the mend, unless a command with this PATH can be confined."""
    with tempfile.TemporaryDirectory(prefix="superloop-") as name:
        transcript, home = Transcript(Path(name)), Path.home()
        transcript.begin()
        sandbox = Sandbox(
            read=toolchains.on_path(path, (home,)),
            write=(transcript.folder,),
            stand_ins={home: None, Path("/tmp"): None},
        )
        exec_env = ExecEnv(transcript.folder, {"PATH": path, MARK: f"trial/{os.getpid()}"}, 1e6, sandbox)
        if command.run(["/bin/sh", "-c", ":"], exec_env, transcript, SECONDS, bool).code:
            raise bubblewrap.failure(transcript.tail(transcript.stderr, 1000))
