"""Lists the public surface, one fact a line. `released.txt` holds the lines that every release must keep."""

import asyncio
import inspect
import json
import re
from pathlib import Path

from fastapi.openapi.utils import get_openapi

import superloop
from superloop import mcp_server, workflow
from superloop.config.load import NodeConfig
from superloop.demo import stage
from superloop.demo.stories import STORIES
from superloop.model.status import Evidence, Reason, Status
from superloop.web import api_routes
from superloop.workflow import registry, testing
from tests import formats

RELEASED = Path(__file__).with_name("released.txt")
# The keys below these depend on the run, not on the release.
OPEN_TABLES = {"credentials", "files", "roles"}
FLOW_METHODS = "agent baseline gate run edit suite act ask start wait wait_first merge adopt cancel"
FLOW_METHODS += " strike remark announce complete fail"
UNSTABLE_ARGUMENTS = {"options", "on_start", "folder", "default_iterations"}
ATTRIBUTES = {
    workflow.CheckReport: "passed complaint results failed",
    workflow.CheckResult: "command passed exit_code output summary missing",
    workflow.Child: "name id status completed evidence answer detail",
    workflow.Choice: "key note",
    workflow.ProjectTests: "commands",
    workflow.Question: "text choices",
    workflow.Remark: "UNCHECKED DECISION ASSUMPTION RISK SUGGESTION",
    workflow.Verdict: "accept issues complaint",
    workflow.Workdir: "folder artifacts today files_at changed_since",
    testing.AgentCall: "step role goal prompt folder",
    testing.Result: "status reason detail evidence answer files calls",
}


def commands(node, words=()):
    """Yields each command with its arguments and options, as `--help` gives them."""
    text, name = node.cli(*words, "--help").stdout, " ".join(["superloop", *words])
    sections = re.findall(r"^([A-Z][^\n]*):\n(.*?)(?=^\S|\Z)", text, re.M | re.S)
    listed = "".join(body for title, body in sections if title != "Arguments")
    yield f"command {name} {text.splitlines()[0].partition('[OPTIONS]')[2].strip()}".strip()
    for spellings, takes_value in re.findall(r"^  (-\S+(?:(?:,| /) -\S+)*)( \S)?", listed, re.M):
        for flag in re.split(", | / ", spellings):
            yield f"option {name} {flag}{' VALUE' if takes_value else ''}"
    for command in re.findall(r"^  ([a-z]\S*)", listed, re.M):
        yield from commands(node, (*words, command))


def python():
    yield from (f"python superloop.{name}" for name in superloop.__all__)
    for model in (superloop.RunInfo, superloop.Usage):
        yield from (f"python {model.__name__}.{field}" for field in model.model_fields)
    for name, method in inspect.getmembers(superloop.Client, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            for n, parameter in enumerate(inspect.signature(method).parameters.values()):
                place = n if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else "keyword"
                yield f"python Client.{name} {place} {parameter.replace(annotation=parameter.empty)}"


def workflow_api():
    """Yields the names that a user's workflow may import, and what the manual lists of each."""
    yield from (f"python superloop.workflow.{name}" for name in workflow.__all__)
    yield from (f"python superloop.workflow.testing.{name}" for name in testing.__all__)
    steps = (getattr(workflow.Flow, name) for name in FLOW_METHODS.split())
    for function in (*steps, workflow.Role, workflow.Workflow, testing.simulate):
        for n, parameter in enumerate(inspect.signature(function).parameters.values()):
            place = n if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else "keyword"
            if parameter.name not in UNSTABLE_ARGUMENTS:
                yield f"python {function.__qualname__} {place} {parameter.name}"
    for kind, names in ATTRIBUTES.items():
        known = {*dir(kind), *(name for each in kind.__mro__ for name in inspect.get_annotations(each))}
        yield from (f"python {kind.__name__}.{name}" for name in names.split() if name in known)


def servers():
    """Yields the API's routes and models and the MCP tools, with their arguments and keys."""
    schema = get_openapi(title="superloop", version="1", routes=api_routes.router.routes)
    for path, routes in schema["paths"].items():
        for method, route in routes.items():
            yield f"route {method} {path}"
            yield from (f"route {method} {path} {each['name']}" for each in route.get("parameters", []))
    for name, model in schema["components"]["schemas"].items():
        yield from (f"api {name}.{key}" for key in model.get("properties", {}))
    for tool in asyncio.run(mcp_server.server().list_tools()):
        yield from (f"mcp {tool.name} {key}" for key in tool.input_schema["properties"])


def codes():
    yield from (f"status {status}" for status in Status)
    yield from (f"evidence {evidence}" for evidence in Evidence)
    yield from (f"reason {reason}" for reason in Reason)
    yield from (f"reason {reason}" for each in registry.every().values() for reason in each.reasons)
    yield from (f"node key {key}" for key in NodeConfig.model_fields)


def workflows(node):
    """Runs each workflow's demo, and yields its steps, the keys of its answers and those of its JSON."""
    formats.write_agent(node.folder)
    shop, started = stage._repository(node.folder / "shop"), {}
    for name, story in STORIES.items():
        options = {"workflow": name, "check": "python3 -m unittest -q", **story.options}
        started[name] = node.start(shop, f"{node.folder}/agent {name} surface", story.goal, **options)
    for name, run in started.items():
        node.cli("wait", run.id)
        shown = node.status(run)
        yield from (f"step {name} {step['name']} {step['role']}" for step in shown["steps"])
        yield from keys(f"json {name} status", shown)
        folder = Path(shown["run_dir"])
        for file in [*folder.glob("*.json"), *folder.glob("logs/*")]:
            text = file.read_text()
            value = [*map(json.loads, text.splitlines())] if file.suffix == ".jsonl" else json.loads(text)
            if file.name != "state.json":
                yield from keys(f"json {name} {file.name}", value, depth=2)
        for answer in (role.answer for role in registry.get(name).roles if role.answer is not str):
            accepted = (field.alias or key for key, field in answer.model_fields.items())
            yield from (f"answer {name} {answer.__name__}.{key}" for key in accepted)


def listings(node):
    yield from keys("json status", json.loads(node.cli("status", "--json").stdout))
    node.cli("schedule", "add", "yearly", "365d", "Go", "-d", "shop", "--adapter-command", "true")
    yield from keys("json schedule list", json.loads(node.cli("schedule", "list", "--json").stdout))
    manual = node.cli("state", "init", "--goal", "By hand").stdout.strip()
    yield from keys("json manual status", json.loads(node.cli("status", manual, "--json").stdout))


def keys(prefix, value, depth=4):
    if isinstance(value, list):
        for item in value:
            yield from keys(prefix, item, depth)
    elif isinstance(value, dict) and depth:
        for key, inner in value.items():
            yield f"{prefix} {key}"
            if key not in OPEN_TABLES:
                yield from keys(f"{prefix} {key}", inner, depth - 1)
