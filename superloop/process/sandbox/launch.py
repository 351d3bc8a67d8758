"""Starts a command in a sandbox, under that sandbox's first process."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from superloop.process import supervisor
from superloop.process.sandbox import bubblewrap, proxy, system
from superloop.process.sandbox.profile import Sandbox
from superloop.process.sweep import MARK

INIT = Path(supervisor.__file__).parent / "sandbox/init.py"
"""It imports the supervisor, whose compiled form can only be saved out here."""
APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT
FILES = {"stdin": os.O_RDONLY, "stdout": APPEND, "stderr": APPEND, "exit": APPEND}


@dataclass(frozen=True)
class Launch:
    """How to start a supervisor."""

    argv: Sequence[str | Path]
    env: Mapping[str, str]
    descriptors: Sequence[int] = ()
    refusals: Callable[[], Iterator[str]] = lambda: iter(())


@contextmanager
def inside(
    sandbox: Sandbox, argv: Sequence[str], cwd: Path, env: Mapping[str, str], transcript: Path, seconds: float
) -> Iterator[Launch]:
    """The proxy serves for the length of the block. The folder `transcript` itself is not inside."""
    server = proxy.Proxy(sandbox.network, env)
    sandbox = replace(sandbox, files={**system.accounts(), **sandbox.files})
    with (
        bubblewrap.command_line(sandbox, proxy.variables_inside(env)) as (words, inherited),
        server.serving() as line,
        ExitStack() as opened,
    ):
        own = [line.fileno()]
        for name, flags in FILES.items():
            own.append(os.open(transcript / name, flags, 0o666))
            opened.callback(os.close, own[-1])
        lists = (",".join(map(str, numbers)) for numbers in (own, {proxy.PORT, *sandbox.network.ports}))
        init = [sys.executable, "-I", "-S", str(INIT), *lists, str(seconds)]
        yield Launch(
            [*words, "--as-pid-1", "--chdir", cwd, "--", *init, *argv],
            {MARK: env[MARK]},
            [*inherited, *own],
            server.refusals,
        )
