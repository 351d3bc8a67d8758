"""Adapts any program as an agent. It reads the prompt on stdin, answers on stdout, and exits 0 if done."""

import re

from superloop.agents.adapter import Adapter, verbatim
from superloop.model.agent import Output, Reply
from superloop.model.ending import Cause

OUT_OF_QUOTA = 75


def reply(output: Output) -> Reply:
    if output.exit.how != "exited" or output.exit.code not in (0, OUT_OF_QUOTA):
        return Reply()
    if output.exit.code == 0:
        return Reply(Cause.FINISHED, output.stdout_tail.strip())
    wait = re.search(r"^retry-after: *(\d{1,9}(\.\d+)?)\s*\Z", output.stderr_tail, re.I | re.M)
    reset_at = output.now + float(wait[1]) if wait else None
    return Reply(Cause.USAGE_LIMIT, "It is out of quota.", reset_at)


ADAPTER = Adapter(argv=lambda call: call.agent.arguments, events=verbatim, reply=reply, stall=0)
