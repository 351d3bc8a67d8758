"""Defines the `[spec]` config table: the workflow's loop limits, pass scores and required artifacts."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from superloop.workflow.unstable import ADDS, AT_LEAST, AT_MOST, FREE, ConfigTable, Options
from superloop.workflows.spec.artifact_type import ArtifactType as Type


def _as_types(value: object) -> object:
    names = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(names, list):
        return names
    return [str(name).strip().lower().replace("-", "_") for name in names]


Score = Annotated[int, Field(ge=0, le=100), AT_LEAST]
Rounds = Annotated[int, Field(ge=1, le=1000), AT_MOST]
Types = Annotated[tuple[Type, ...], BeforeValidator(_as_types), ADDS]


class RequiredArtifacts(ConfigTable):
    """The types of artifact that each role must deliver."""

    execute_init: Types = (Type.INIT_REPORT,)
    evaluation: Types = ()
    taskperfect: Types = (Type.PLANNING,)
    tasksplit: Types = ()
    execute_dev: Types = (
        *(Type.OPENSPEC_CHANGE, Type.OPENSPEC_PROPOSAL, Type.OPENSPEC_DESIGN),
        *(Type.OPENSPEC_SPECS, Type.OPENSPEC_TASKS, Type.IMPLEMENTATION),
    )
    execute_test: Types = (Type.INSPECTION_REPORT,)
    result_agent: Types = (Type.RESULT_REPORT,)

    def of(self, role: str) -> list[Type]:
        return list(getattr(self, role.lower().replace("-", "_")))


class SpecSettings(ConfigTable):
    max_iterations: Rounds = 5
    """The greatest number of evaluations of the task."""
    max_attempts: Rounds = 3
    """The greatest number of tries at a subtask, unless `--iterations` is given."""
    feasibility_score: Score = 70
    completeness_score: Score = 80
    min_agent_completion_score: Score = 60
    required_artifacts: Annotated[RequiredArtifacts, FREE] = RequiredArtifacts()


class SpecOptions(Options, frozen=True):
    spec: Annotated[SpecSettings, FREE] = SpecSettings()
