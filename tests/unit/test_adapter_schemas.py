"""Codex sends an answer's schema as strict, and checks nothing itself. The scripted model would take any."""

import pytest
from pydantic import BaseModel

from superloop.workflows import WORKFLOWS

ANSWERS = {
    f"{name}.{role.name}": role.answer
    for name, workflow in WORKFLOWS.items()
    for role in workflow.roles
    if issubclass(role.answer, BaseModel)
}


@pytest.mark.parametrize("role", ANSWERS)
def test_an_answer_requires_every_key_and_allows_no_other(role):
    schema = ANSWERS[role].model_json_schema()
    for shape in [schema, *schema.get("$defs", {}).values()]:
        if shape["type"] == "object":
            assert shape.get("additionalProperties") is False
            assert set(shape.get("required", [])) == set(shape["properties"]), "Give no field a default."
