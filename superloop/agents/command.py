"""Adapts any program as an agent. It reads the prompt on stdin, answers on stdout, and exits 0 if done."""

import re
from dataclasses import replace

from superloop.agents import result_file
from superloop.agents.adapter import Adapter, verbatim
from superloop.model.agent import Output, Reply
from superloop.model.ending import Cause

OUT_OF_QUOTA = 75


def reply(output: Output) -> Reply:
    """Reads the ending from the exit code, and the answer and the usage from any result file."""
    plain = _by_exit_code(output)
    if output.result_file is None:
        return plain
    is_finished = plain.cause is Cause.FINISHED
    try:
        result = result_file.read(output.result_file)
    except result_file.Invalid as why:
        # A call that did not finish may have left half a file, and its own ending matters more.
        return Reply(Cause.ERROR, f"Its SUPERLOOP_RESULT_FILE is invalid: {why}.") if is_finished else plain
    text = result.text if is_finished and result.text is not None else plain.text
    return replace(plain, text=text, usage=result.usage)


def _by_exit_code(output: Output) -> Reply:
    if output.exit.how != "exited" or output.exit.code not in (0, OUT_OF_QUOTA):
        return Reply(text=output.stdout_tail)
    if output.exit.code == 0:
        return Reply(Cause.FINISHED, output.stdout_tail.strip())
    wait = re.search(r"^retry-after: *(\d{1,9}(\.\d+)?)\s*\Z", output.stderr_tail, re.I | re.M)
    reset_at = output.now + float(wait[1]) if wait else None
    return Reply(Cause.USAGE_LIMIT, "It is out of quota.", reset_at)


ADAPTER = Adapter(argv=lambda call: call.agent.arguments, events=verbatim, reply=reply, stall=0)
