"""Every role's schema, through the real CLIs that take one."""

import json

import pytest

from tests.contract.turns import Answer
from tests.unit.test_adapter_schemas import SCHEMAS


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


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_the_cli_takes_every_schema_and_returns_the_answer(lab, cli):
    for role, schema in SCHEMAS.items():
        answer = example(schema, schema)
        lab.model.script(cli, Answer(answer))
        reply = lab.call(cli, "Answer", json.dumps(schema), writes=False)
        assert json.loads(reply.text) == answer, role
        sent = json.dumps(lab.model.requests[cli][-1].body)
        assert all(f'"{name}"' in sent for name in schema["properties"]), role
