"""Defines `Fault` and its codes, which say why a role's work is sent back or the run fails."""

from collections.abc import Iterable
from enum import StrEnum, auto

from superloop.workflow.unstable import one_line


class Marker(StrEnum):
    """The codes for what is wrong with a role's work. A run fails with one of them."""

    OUT_OF_SCOPE = auto()
    PARTIAL_COMPLETION = "failed_with_partial_completion"
    PROMPT_INTAKE_INCOMPLETE = "CASE_PROMPT_INTAKE_INCOMPLETE"
    OPENSPEC_NOT_INITIALIZED = "CASE_OPENSPEC_NOT_INITIALIZED"
    EVALUATION_MAX_LOOP = "CASE_EVALUATION_MAX_LOOP"
    DEPENDENCY_CYCLE = "CASE_DEPENDENCY_CYCLE"
    OPENSPEC_TASK_TRACE_MISSING = "CASE_OPENSPEC_TASK_TRACE_MISSING"
    REQUIRED_ARTIFACT_MISSING = "CASE_REQUIRED_ARTIFACT_MISSING"
    ARCHIVE_BLOCKED_BY_RESULT = "CASE_ARCHIVE_BLOCKED_BY_RESULT"
    VERIFICATION_EVIDENCE_MISSING = "CASE_VERIFICATION_EVIDENCE_MISSING"
    RESULT_REJECTED = "CASE_RESULT_REJECTED"
    AGENT_ADAPTER_FAILED = "CASE_AGENT_ADAPTER_FAILED"
    INCOMPLETE_ROUTING_INPUT = "CASE_INCOMPLETE_ROUTING_INPUT"


class Fault(Exception):
    def __init__(self, marker: Marker, why: str) -> None:
        """`why` is a headline, then perhaps a command's output."""
        super().__init__(why)
        self.marker, self.why = marker, why

    @property
    def headline(self) -> str:
        return one_line(self.why.partition("\n")[0], 600)


def refuse(marker: Marker, faults: Iterable[str]) -> None:
    if why := " ".join(faults):
        raise Fault(marker, why)
