"""Asks a planning role of `spec` until it gives an answer that can be used."""

from collections.abc import Callable
from typing import TypeVar

from superloop.workflow import Role
from superloop.workflows.spec.answers import Scored
from superloop.workflows.spec.fault import Fault
from superloop.workflows.spec.state import SpecState

A = TypeVar("A", bound=Scored)
T = TypeVar("T")
ASKS = 3


def consult(state: SpecState, name: str, role: Role[A], use: Callable[[str, A], T], **inputs: object) -> T:
    """Returns what `use` makes of the answer. If that raises a Fault, the role is told and asked again."""
    fault = None
    for n in range(1, ASKS + 1):
        if fault:
            state.route(role.name, fault)
        step = f"{name}/try-{n}/{role.name}"
        answer = state.call(step, role, fault=fault, attempt=n, **inputs)
        try:
            result = use(step, answer)
            state.admit(step, role, answer)
        except Fault as found:
            fault = found
        else:
            return result
    assert fault
    raise fault
