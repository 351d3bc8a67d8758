"""Defines the types of artifact that the roles of `spec` deliver."""

from enum import StrEnum, auto


class ArtifactType(StrEnum):
    PROMPT_INTAKE = auto()
    OPENSPEC_CHANGE_CONTEXT = auto()
    PLANNING = auto()
    OPENSPEC_CHANGE = auto()
    OPENSPEC_PROPOSAL = auto()
    OPENSPEC_DESIGN = auto()
    OPENSPEC_SPECS = auto()
    OPENSPEC_TASKS = auto()
    IMPLEMENTATION = auto()
    INIT_REPORT = auto()
    INSPECTION_REPORT = auto()
    VERIFICATION_REPORT = auto()
    RESULT_REPORT = auto()
    TOKEN_USAGE = auto()
    AUXILIARY_VALIDATION = auto()
