"""Collects the test results of one run of a check, from its reports or else from its output."""

import glob
import os
import re
import shlex
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from superloop.model.checks import CheckResult
from superloop.model.suite import Suite
from superloop.model.text import plain
from superloop.process.check import OUTPUT_BYTES
from superloop.process.command import ExecEnv
from superloop.process.disk import remove_links
from superloop.runners import junit, node, printed
from superloop.workspace.expand import expand

READ_BYTES = 32 << 20
# pytest expands this variable, which is set only inside a test. So the pytest of a check writes to the pipe,
# which takes any number of reports, and one that a test starts writes elsewhere.
PYTEST_PIPE = "pytest-$PYTEST_CURRENT_TEST"
# A report flag of the user's own displaces ours, so its file is read. pytest also prints that file's path.
USERS_REPORT_FLAG = re.compile(r"""--(?:junit-?xml|outputFile)[= ]["']?([^\s"';&|)]+)""")
USERS_PYTEST_REPORT = re.compile(r"generated xml file: (.+?) -+$", re.MULTILINE)
NOISE = re.compile(
    r"^(=== (RUN|PAUSE|CONT|NAME) .*| *--- PASS: .*"
    r"|(-+ generated xml file:|Test results written to:|JSON report written to) .*superloop-reports-.*)\n?",
    re.MULTILINE,
)
"""Matches the lines that a runner prints only because it was asked for its results."""


def run_and_read(
    command: str, run: Callable[[ExecEnv], CheckResult], exec_env: ExecEnv, logs: Path, globs: Sequence[str]
) -> CheckResult:
    """Calls `run`, whose transcript is in `logs`, and adds the tests that it reported to its result."""
    cwd, flagged = exec_env.cwd, [*map(glob.escape, USERS_REPORT_FLAG.findall(command))]
    stale = _files(exec_env, [*globs, *flagged])
    with tempfile.TemporaryDirectory(prefix="superloop-reports-") as name:
        folder = Path(name)
        with _reading(folder / PYTEST_PIPE) as piped:
            asking = replace(exec_env, env={**exec_env.env, **_variables(folder, exec_env.env)})
            result = run(asking.changing_sandbox(lambda own: own.writing(folder)))
        remove_links(folder)
        reports = [file.read_bytes() for file in sorted(folder.glob("*.json"))]
    if result.exit_code and f"--junitxml={folder}" in result.output.partition("unrecognized arguments")[2]:
        result = run(exec_env)  # this project has turned pytest's reports off
    transcript = exec_env.transcript(logs)
    output = plain(transcript.tail(transcript.stdout, READ_BYTES))

    printed_paths = [*map(glob.escape, USERS_PYTEST_REPORT.findall(output))]
    reports += re.split(rb"(?=<\?xml )", piped.result())
    reports += _written(exec_env, [*flagged, *printed_paths], stale)
    suites = (
        _read_all(_written(exec_env, globs, stale), cwd) or _read_all(reports, cwd) or printed.read(output)
    )

    found: dict[str, object] = {}
    if NOISE.search(result.output):
        found["output"] = NOISE.sub("", output)[-OUTPUT_BYTES:].strip()
    if suites:
        whole = Suite.merged(suites, exited_0=result.exit_code == 0)
        # Parameters may hold a secret, or the checkout's path, which differs between machines.
        named = {transcript.masked(name.replace(f"{cwd}/", "")): state for name, state in whole.named.items()}
        found["suite"] = whole.model_copy(update={"named": named})
    return result.model_copy(update=found)


def _variables(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that ask for results. What the user has put in them stays."""
    # One file that does not load would otherwise hide all other tests at the start.
    pytest = [
        f"--junitxml={folder / PYTEST_PIPE}",
        "-ojunit_family=xunit1",
        "--continue-on-collection-errors",
    ]
    return {
        "PYTEST_ADDOPTS": f"{shlex.join(pytest)} {env.get('PYTEST_ADDOPTS', '')}",
        # `-json` or `-v` would also change the output of `go list` and `go build`.
        "GOFLAGS": f"-test.v {env.get('GOFLAGS', '')}".strip(),
        **node.variables(folder, env.get("NODE_OPTIONS", "")),
    }


@contextmanager
def _reading(pipe: Path) -> Iterator[Future[bytes]]:
    """Makes a named pipe, and reads it until the block has ended."""
    os.mkfifo(pipe)
    own_end = os.open(pipe, os.O_RDWR)  # without a writer of our own, the first report would end the reading
    with pipe.open("rb") as stream, ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(stream.read)
        finally:
            os.close(own_end)


def _files(exec_env: ExecEnv, globs: Sequence[str]) -> dict[Path, int]:
    """Returns each matching file that the check could have written, with the time of its last change."""
    cwd, sandbox = exec_env.cwd, exec_env.sandbox
    if sandbox:
        globs = [found for each in globs for found in sandbox.outside(each)]
    found = {path for each in globs for path in expand(cwd, f"{each}/*" if each.endswith("**") else each)}
    files = (path for path in sorted(found) if not sandbox or sandbox.can_write(path))
    return {file: file.stat().st_ctime_ns for file in files if file.is_file()}


def _written(exec_env: ExecEnv, globs: Sequence[str], stale: Mapping[Path, int]) -> list[bytes]:
    """Returns the contents of the matching files that the check has written."""
    return [file.read_bytes() for file, time in _files(exec_env, globs).items() if stale.get(file) != time]


def _read_all(reports: list[bytes], cwd: Path) -> list[Suite]:
    return [*filter(None, (junit.read(report) or node.read(report, cwd) for report in reports))]
