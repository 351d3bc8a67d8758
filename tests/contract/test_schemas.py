"""Every role's schema, through the real CLIs that take one, and against the rules of OpenAI's strict mode."""

import json

import pytest
from pydantic import BaseModel

from superloop.workflows import WORKFLOWS
from tests.contract.turns import Answer

SCHEMAS = {
    f"{name}.{role.name}": role.answer.model_json_schema()
    for name, workflow in WORKFLOWS.items()
    for role in workflow.roles
    if issubclass(role.answer, BaseModel)
}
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


def example(shape, schema):
    """A value that fits, with one of everything."""
    if "$ref" in shape:
        return example(schema["$defs"][shape["$ref"].rpartition("/")[2]], schema)
    if choices := shape.get("enum"):
        return choices[0]
    if "anyOf" in shape:
        return example(shape["anyOf"][0], schema)
    if shape["type"] == "object":
        return {name: example(inner, schema) for name, inner in shape["properties"].items()}
    if shape["type"] == "array":
        return [example(shape["items"], schema)] * max(1, shape.get("minItems", 1))
    return {"string": "text", "boolean": True}.get(shape["type"], shape.get("minimum", 1))


@pytest.mark.parametrize("role", SCHEMAS)
def test_a_schema_meets_the_rules_of_strict_mode(role):
    assert SCHEMAS[role]["type"] == "object"
    for shape in shapes(SCHEMAS[role]):
        assert set(shape) <= KEYWORDS
        assert set(shape) == {"$ref"} or ("$ref" not in shape and {"type", "anyOf"} & set(shape))
        if shape.get("type") == "object":
            assert (shape["additionalProperties"], shape["required"]) == (False, [*shape["properties"]])


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_the_cli_takes_every_schema_and_returns_the_answer(lab, cli):
    for role, schema in SCHEMAS.items():
        answer = example(schema, schema)
        lab.model.script(cli, Answer(answer))
        reply = lab.call(cli, "Answer", json.dumps(schema), writes=False)
        assert json.loads(reply.text) == answer, role
        sent = json.dumps(lab.model.requests[cli][-1].body)
        assert all(f'"{name}"' in sent for name in schema["properties"]), role
