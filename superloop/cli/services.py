"""The commands for the stack: up, down, worker, beat, flower, doctor."""

import sys
from typing import Annotated

from typer import Option

from superloop.cli import options as o
from superloop.cli.terminal import launcher, show, tell


def up(
    concurrency: o.Concurrency = None,
    foreground: Annotated[bool, Option("--foreground", help="Stay here; Ctrl-C brings it down.")] = False,
    flower_port: o.FlowerPort = None,
) -> None:
    """Start the local stack: Redis, a worker, beat and Flower."""
    from superloop.cli import views
    from superloop.services import keeper, stack
    from superloop.services.connect import connected

    with connected(concurrency=concurrency, flower_port=flower_port) as engine:
        if foreground:
            stack.refuse_bad_options(engine)
            keeper.keep(engine, lambda: show(views.stack(engine, with_login=sys.stdout.isatty())))
            return
        if not stack.up(engine) and (concurrency or flower_port):
            tell("The stack was up already, and keeps its options. `superloop down` first, to change them.")
        show(views.stack(engine))


def down() -> None:
    """Checkpoint running work and stop the local stack."""
    from superloop.config.home import Home
    from superloop.services import stack

    was_up = stack.down(Home.from_environment())
    show(
        f"The stack is down. `{launcher()} up` resumes unfinished runs."
        if was_up
        else "The stack was not up."
    )


def worker(concurrency: o.Concurrency = None) -> None:
    """Run one worker in the foreground."""
    from superloop.services import foreground
    from superloop.services.connect import connected

    with connected(concurrency=concurrency) as engine:
        foreground.worker(engine)


def beat() -> None:
    """Run beat and the watchdog in the foreground."""
    from superloop.services import foreground
    from superloop.services.connect import connected

    with connected() as engine:
        foreground.beat(engine)


def flower(flower_port: o.FlowerPort = None) -> None:
    """Run Flower in the foreground."""
    from superloop.services import foreground
    from superloop.services.connect import connected

    with connected(flower_port=flower_port) as engine:
        foreground.flower(engine)


def doctor() -> int:
    """Check all that a run needs, and name the mends."""
    from superloop.services.doctor import examine

    findings = list(examine())
    for finding in findings:
        show(
            f"{finding.state:8} {finding.subject:12} {finding.text}".replace("`superloop ", f"`{launcher()} ")
        )
    return int(any(finding.state == "problem" for finding in findings))
