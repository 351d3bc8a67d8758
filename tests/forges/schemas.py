"""GitHub's published schemas. They fill in the fake's replies, and every request and reply must obey them."""

import json
import re
from functools import cache
from pathlib import Path

import graphql
from jsonschema import Draft4Validator

FOLDER = Path(__file__).parents[2] / ".forges"
FILLERS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


@cache
def rest():
    def with_null(node):
        if node.get("nullable") is not True:
            return node
        return {"anyOf": [{key: value for key, value in node.items() if key != "nullable"}, {"type": "null"}]}

    return json.loads((FOLDER / "api.github.com.json").read_bytes(), object_hook=with_null)


@cache
def of_graphql():
    return graphql.build_client_schema(json.loads((FOLDER / "schema.json").read_bytes()), assume_valid=True)


def resolved(node):
    while "$ref" in node:
        found = rest()
        for part in node["$ref"].split("/")[1:]:
            found = found[part]
        node = found
    return node


def require_valid(value, schema):
    Draft4Validator({"allOf": [schema], "components": rest()["components"]}).validate(value)


def check_request(method, template, query, body):
    operation = rest()["paths"][template][method.lower()]
    parameters = {each["name"]: each for each in map(resolved, operation.get("parameters", []))}
    for name, value in query.items():
        assert parameters[name]["in"] == "query"
        require_valid(int(value) if re.fullmatch(r"\d{1,9}", value) else value, parameters[name]["schema"])
    if body is not None:
        schema = resolved(operation["requestBody"])["content"]["application/json"]["schema"]
        assert body.keys() <= resolved(schema)["properties"].keys()
        require_valid(body, schema)


def reply(method, template, status, facts):
    """Returns the facts with all that the schema requires beside them."""
    response = resolved(rest()["paths"][template][method.lower()]["responses"][str(status)])
    if "content" not in response:
        assert facts is None
        return None
    schema = response["content"]["application/json"]["schema"]
    require_valid(whole := filled(facts, schema), schema)
    return whole


def filled(facts, schema):
    """Raises KeyError for a fact that the schema does not have. `...` stands for no fact."""
    schema = resolved(schema)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        if facts in (None, ...) and {"type": "null"} in choices:
            return None
        for choice in choices:
            if isinstance(facts, dict) and resolved(choice).get("type") not in ("object", None):
                continue
            try:
                return filled(facts, choice)
            except KeyError:
                continue
        raise KeyError(facts)
    if "allOf" in schema:
        parts = [*map(resolved, schema["allOf"])]
        properties = {key: value for part in parts for key, value in part.get("properties", {}).items()}
        schema = {
            "properties": properties,
            "required": [key for part in parts for key in part.get("required", [])],
        }
    if isinstance(facts, list):
        return [filled(each, schema["items"]) for each in facts]
    if isinstance(facts, dict) or (facts is ... and schema.get("type", "object") == "object"):
        own = dict.fromkeys(schema.get("required", []), ...) | ({} if facts is ... else facts)
        return {key: filled(value, schema["properties"][key]) for key, value in own.items()}
    return facts if facts is not ... else schema["enum"][0] if "enum" in schema else FILLERS[schema["type"]]
