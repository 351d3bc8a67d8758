"""Codex sends an answer's schema as strict, and checks nothing itself. The scripted model would take any."""

import pytest
from pydantic import BaseModel

from superloop.workflow import registry
from superloop.workflow.audit import AUDITOR
from superloop.workflows.review.roles import VerdictWithTests

SCHEMAS = {
    f"{name}.{role.answer.__name__}": role.answer.model_json_schema()
    for name, workflow in registry.every().items()
    for role in workflow.roles
    if issubclass(role.answer, BaseModel)
} | {answer.__name__: answer.model_json_schema() for answer in (AUDITOR.answer, VerdictWithTests)}
KEYWORDS = {
    *("type", "title", "description", "enum", "const", "anyOf", "$ref", "$defs"),
    *("properties", "required", "additionalProperties", "items", "minItems", "maxItems"),
    *(
        "pattern",
        "format",
        "minLength",
        "maxLength",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
    ),
}


def shapes(shape):
    yield shape
    inner = [*shape.get("properties", {}).values(), *shape.get("$defs", {}).values(), *shape.get("anyOf", [])]
    for each in [*inner, *filter(None, [shape.get("items")])]:
        yield from shapes(each)


@pytest.mark.parametrize("role", SCHEMAS)
def test_a_schema_meets_the_rules_of_strict_mode(role):
    assert SCHEMAS[role]["type"] == "object"
    for shape in shapes(SCHEMAS[role]):
        assert set(shape) <= KEYWORDS
        assert set(shape) == {"$ref"} or ("$ref" not in shape and {"type", "anyOf"} & set(shape))
        if shape.get("type") == "object":
            assert (shape["additionalProperties"], shape["required"]) == (False, [*shape["properties"]])
