"""Runs a command in a fork of a process that has done the imports, which are most of a command's time."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from superloop.cli.main import main
from tests.harness.waiting import PATIENCE_SECONDS

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        *(f"superloop.cli.{verb}" for verb in ("main", "start", "status", "merge", "report")),
        *("superloop.celery_app", "celery.app.amqp", "celery.backends.base"),
    ]
)


def run(arguments, cwd, env, stdin):
    """Returns the exit code, stdout and stderr."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "0").write_text(stdin)
        process = FORKS.Process(target=_command, args=(arguments, cwd, env, folder))
        process.start()
        process.join(PATIENCE_SECONDS)
        process.kill()
        return process.exitcode, Path(folder, "1").read_text(), Path(folder, "2").read_text()


def _command(arguments, cwd, env, folder):
    for number in range(3):
        os.dup2(os.open(Path(folder, str(number)), os.O_RDWR | os.O_CREAT), number)
    sys.stdin, sys.argv = os.fdopen(0), ["superloop", *arguments]
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    main()
