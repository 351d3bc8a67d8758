"""Reads a finished agent call's output for what it did, how it ended and what it answered. It is pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from pydantic import BaseModel, JsonValue, ValidationError

from superloop.agents import ADAPTERS
from superloop.agents.adapter import Adapter
from superloop.agents.parsing import last_json_object
from superloop.engine.calls.pieces import Joiner
from superloop.model.agent import Agent, Output, Reply
from superloop.model.ending import Cause, Ending
from superloop.model.events import Kind
from superloop.model.secrets import Secret
from superloop.model.text import clip, one_line, plain
from superloop.workflow.role import Role

STORED_ANSWER_BYTES = 32_000


@dataclass(frozen=True)
class Activity:
    tools: int = 0
    last_action: str = ""
    retrying: bool = False
    """True if the agent's CLI was waiting for its API when the call ended."""


def activity_of(adapter: Adapter, output: Output, secrets: Sequence[Secret] = ()) -> Activity:
    # The order of the two streams is unknown, so a retry on stderr counts only while stdout is silent.
    remarks = (event for line in output.stderr_tail.splitlines() for event in adapter.remarks(line))
    tools, last, retrying = 0, "", any(event.kind is Kind.RETRY for event in remarks)
    joiner, events = Joiner(secrets), (event for line in output.lines() for event in adapter.events(line))
    for event in chain(joiner.joined(events), joiner.rest()):
        tools += event.kind is Kind.TOOL
        last = event.text if event.kind in (Kind.TOOL, Kind.SAID) else last
        retrying = event.kind is Kind.RETRY
    return Activity(tools, one_line(last), retrying)


def ending_of(
    agent: Agent, reply: Reply, output: Output, activity: Activity, *, stalled: bool
) -> Ending | None:
    """Returns how the call ended, or None if it was killed, since only the job knows by whom."""
    who, ended = agent.label, output.exit
    if ended.how == "flooded":
        return Ending(cause=Cause.ERROR, detail=f"{who} printed more than its limit (max-output-mb).")
    if reply.cause is Cause.FINISHED:
        return Ending(cause=reply.cause)
    if reply.cause not in (None, Cause.KILLED):
        login = ADAPTERS[agent.kind].login if reply.cause is Cause.UNAVAILABLE else ""
        detail = f"{who}: {one_line(reply.text, 400)}" + (f" (To mend it, {login}.)" if login else "")
        return Ending(cause=reply.cause, detail=detail, reset_at=reply.reset_at)
    if stalled or ended.how == "timeout":
        if activity.retrying:
            return Ending(cause=Cause.USAGE_LIMIT, detail=f"{who} spent its time waiting for its API.")
        if stalled:
            return Ending(cause=Cause.STALL, detail=f"{who} was silent for too long (--stall).")
        return Ending(cause=Cause.TIME_LIMIT, detail=f"{who} reached its time limit (--call-timeout).")
    if ended.killed or reply.cause is Cause.KILLED:
        return None
    said = plain(output.stderr_tail[-2000:]).strip() or plain(reply.text[-2000:]).strip()
    last_line = one_line(said.rpartition("\n")[2])
    if ended.how == "missing":
        return Ending(cause=Cause.UNAVAILABLE, detail=f"{who} cannot be started: {last_line}.")
    how = f"exited with {ended.code}" if ended.code else "exited without a result"
    return Ending(cause=Cause.ERROR, detail=f"{who} {how}. {last_line}\n\n{said}".strip())


def answer_of(role: Role[Any], text: str) -> tuple[Ending, JsonValue]:
    """Parses the agent's answer. If it is invalid, the ending tells the next attempt what to put right."""
    if not issubclass(role.answer, BaseModel):
        return Ending(cause=Cause.FINISHED), clip(text, STORED_ANSWER_BYTES)
    if (found := last_json_object(text)) is None:
        detail = f"The answer holds no JSON object: {one_line(text)!r}"
        return Ending(cause=Cause.INVALID_ANSWER, detail=detail), None
    try:
        answer = role.answer.model_validate_json(found)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc'])) or 'answer'}: {fault['msg']}" for fault in error.errors()
        )
        return Ending(cause=Cause.INVALID_ANSWER, detail=f"The answer is invalid. {'; '.join(faults)}."), None
    return Ending(cause=Cause.FINISHED), answer.model_dump(mode="json")
