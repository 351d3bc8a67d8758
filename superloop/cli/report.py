"""`superloop report` writes the HTML report."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from superloop.api.errors import BadInput
from superloop.api.report import report
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared.options import Many, One, option
from superloop.cli.shared.terminal import inform, launcher, show


def command(
    names: Annotated[Many, Argument(metavar="[RUN]...", help=o.RUN_HELP, show_default=False)] = None,
    batch: o.Batch = None,
    output: Annotated[
        Path,
        option("-o", "--output", metavar="FILE", help="Where it goes (superloop-report.html); - for stdout."),
    ] = Path("superloop-report.html"),
    since: Annotated[
        One, option("--since", metavar="TIME", help="Leave out runs that ended longer ago, such as 12h.")
    ] = None,
) -> None:
    with Session(inform=inform) as session:
        html = report(session, names or [], batch, since, _launcher(session)).encode()
    if str(output) == "-":
        sys.stdout.buffer.write(html)
        return
    try:
        output.write_bytes(html)
    except OSError as error:
        raise BadInput(f"--output {output}: {error.strerror}.") from None
    show(str(output.absolute()))


def _launcher(session: Session) -> str:
    """Returns what runs superloop on this home, from any folder and in a new shell."""
    program = launcher(absolute=True)
    if "/" not in program and not shutil.which(program):
        program = shlex.join([sys.executable, "-P", "-m", "superloop"])
    if os.environ.get("SUPERLOOP_HOME"):
        return f"SUPERLOOP_HOME={shlex.quote(str(session.home.path))} {program}"
    return program
