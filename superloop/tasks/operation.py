"""Defines the Celery task that starts an operation, and is the process that carries one out.

It gets a process of its own, so a merge neither waits for a slot that an agent holds, nor takes the slot
that its own `--update` needs.
"""

import signal
import sys

from celery import shared_task

from superloop.api import operations
from superloop.api.session import Session
from superloop.api.wiring import this_node
from superloop.celery_app import OPERATION_TASK
from superloop.services import daemon
from superloop.services.state import StackFiles


def start(operation_id: str) -> None:
    home = this_node().home
    daemon.spawn(home, "operations", [operation_id], StackFiles(home).mark, module=__name__)


shared_task(start, name=OPERATION_TASK)

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # an exit clears scratch folders and checks away
    with Session() as session:
        operations.carry_out(session, sys.argv[1])
