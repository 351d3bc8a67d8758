"""Every front end refuses an argument that it does not know, and text or a path that nothing can hold."""

import inspect
import json
import re
import sys

import pytest
import typer

from superloop import Client
from superloop.api.errors import BadInput
from superloop.api.verbs import OF_BATCHES, VERBS
from superloop.cli import main
from superloop.config.load import run_keys
from superloop.web import api_routes, form_routes, page_routes
from tests.harness.mcp import served

AS_JSON = {"Accept": "application/json"}
NOT_TEXT = ("cut \ud83d", "a\0b")
TOO_LONG = "/tmp/" + "x" * 300


def slip(name):
    return name + name[-1]


def refusal(reply):
    assert reply.status == 400, reply.text
    return reply.json["error"]["message"]


def filled(path):
    return re.sub(r"{[^}]*}", "x", path)


def commands(command, words):
    yield words, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, [*words, name])


@pytest.fixture
def operations(web):
    """Lists the API's operations as (method, path, names in the query, names in the body)."""
    schema, found = web.api("GET", "/openapi.json").json, []
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            query = [each["name"] for each in operation.get("parameters", []) if each["in"] == "query"]
            model = re.search(r'schemas/([\w-]+)"', json.dumps(operation.get("requestBody")))
            body = [*schema["components"]["schemas"][model[1]].get("properties", {})] if model else None
            found.append((method.upper(), filled(path).removeprefix("/api/v1"), query, body))
    assert len(found) > 35
    return found


@pytest.fixture
def options(repo, script):
    return {"target": str(repo), "adapter_command": str(script("hang")), "check": "false"}


@pytest.fixture
def batch(web, options):
    """The ids of a batch and of its one run, which is paused."""
    made = web.api("POST", "/batches", {"text": '[{"goal": "Go"}]', "options": options}, 201).json
    web.api("POST", f"/runs/{made['entries'][0]['id']}/pause")
    return made["id"], made["entries"][0]["id"]


@pytest.mark.parametrize("verb", sorted(main.COMMANDS.keys() - {"browse"}))  # its steps may start with --
def test_every_command_names_an_unknown_option_and_the_nearest(verb, monkeypatch, capsys):
    monkeypatch.setattr(main, "SERVICES", tuple(main.COMMANDS))  # so that it leaves this process's signals
    monkeypatch.setattr(main.gc, "freeze", lambda: None)
    monkeypatch.setenv("PYDANTIC_DISABLE_PLUGINS", "__all__")
    for words, command in commands(typer.main.get_command(main._app(verb)).commands[verb], [verb]):
        known = [name for each in command.params for name in each.opts if name.startswith("--")]
        for name in [*known[:1], "--help"]:
            monkeypatch.setattr(sys, "argv", ["superloop", *words, slip(name)])
            with pytest.raises(SystemExit, match="2"):
                main.main()
            assert f"{slip(name)}. Did you mean {name}?" in capsys.readouterr().err


def test_every_method_of_the_client_names_an_unknown_keyword_and_the_nearest(node, tmp_path):
    client = Client(node.home.path)
    methods = [method for name, method in inspect.getmembers(client, inspect.ismethod) if name[0] != "_"]
    assert len(methods) > 15
    for method in [*methods, Client]:
        parameters = inspect.signature(method).parameters
        required = [
            "x" for each in parameters.values() if each.default is each.empty and each.name != "options"
        ]
        name = "check" if "options" in parameters else [*parameters][-1]
        for value in ("x", None):
            with pytest.raises(BadInput, match=rf"{slip(name)}.* Did you mean {name}\?"):
                method(*required, **{slip(name): value})


def test_every_route_refuses_an_unknown_query_parameter(web, operations):
    for module in (api_routes, form_routes, page_routes):
        for route in module.router.routes:
            for method in route.methods:
                reply = web.send(method, f"{filled(route.path)}?into=release", Origin=web.url, **AS_JSON)
                assert "'into' is not a query parameter" in refusal(reply), route.path
    for method, path, query, _ in operations:
        for name in query:
            assert f"Did you mean {name}?" in refusal(web.api(method, f"{path}?{slip(name)}=1", status=400))


def test_every_route_refuses_an_unknown_key_in_its_body(web, operations):
    for method, path, _, body in operations:
        said = refusal(web.api(method, path, {"zzz": None}, 400))
        assert ("takes no body" if body is None else "'zzz' is not an argument") in said, path
        for name in body or []:
            said = refusal(web.api(method, path, {slip(name): "x"}, 400))
            assert said == f"'{slip(name)}' is not an argument here. Did you mean {name}?"


@pytest.mark.parametrize("value", ["x", None, []])
def test_an_unknown_key_is_refused_inside_options_whatever_its_value(web, options, batch, value):
    def requests(more):
        yield "/runs", {"goal": "Go", "options": options | more}
        yield "/schedules", {"goal": "Go", "name": "n", "when": "1d", "options": options | more}
        yield "/batches", {"text": '[{"goal": "Go"}]', "options": options | more}
        yield "/batches", {"text": json.dumps([{"goal": "Go"} | more]), "options": options}

    verbs = [
        (f"/{kind}/{name}/{verb}", {"options": {"chek": value}})
        for kind, name in zip(("batches", "runs"), batch, strict=True)
        for verb in ("continue", "retry")
    ]
    watch = {"name": "n", "repository": "none", "label": "l", "options": {"chek": value}}
    for path, body in [*requests({"chek": value}), *verbs, ("/watches", watch)]:
        assert re.search(r"chek.* Did you mean check\?", refusal(web.api("POST", path, body, 400))), path
    for table, nearest in [({"roles": {"worker": {"agnt": value}}}, "agent"), ({"maxCost": 1}, "max-cost")]:
        for path, body in requests(table):
            assert f"Did you mean {nearest}?" in refusal(web.api("POST", path, body, 400)), path
    comment = {"file": "a", "line": 1, "text": "b", "sid": value}
    assert "Did you mean side?" in refusal(web.api("POST", "/runs/x/revise", {"comments": [comment]}, 400))


def test_every_form_refuses_an_unknown_field(web, batch):
    paths = [route.path for route in form_routes.router.routes if "POST" in route.methods]
    paths = [path for path in paths if "{" not in path]
    paths += [f"/runs/x/{verb}" for verb in VERBS] + [f"/batches/x/{verb}" for verb in OF_BATCHES]
    for path in paths:
        for name, value in [("zzz", "x"), ("zzz", ""), ("zzz.note", "x"), ("comments.zzz", "x")]:
            assert f"'{name}' is not a field" in refusal(web.form(path, {name: value}, **AS_JSON)), path
    for path, name, nearest in [
        ("/new", "checks", "check"),
        ("/runs/x/merge", "intoo", "into"),
        (f"/runs/{batch[1]}/continue", "options.max_cals", "max-calls"),
    ]:
        assert f"Did you mean {nearest}?" in refusal(web.form(path, {name: ""}, **AS_JSON))


def test_every_tool_refuses_an_unknown_argument_and_an_impossible_path(node, repo, script):
    with served(node, repo, script()) as tools:
        for name, tool in tools.listed().items():
            assert tool.input_schema["additionalProperties"] is False
            for known in tool.input_schema["properties"]:
                said = tools.text(name, fails=True, **{slip(known): "x"})
                assert f"'{slip(known)}' is not an argument here. Did you mean {known}?" in said
                assert "a NUL" in tools.text(name, fails=True, **{known: "a\0b"})
        assert "Choose from: " in tools.text("merge", run="x", into="release", fails=True)
        assert "Did you mean max_cost?" in tools.text("submit", goal="Go", maxCost=1, fails=True)
        assert "too long" in tools.text("submit", goal="Go", target=TOO_LONG, fails=True)


def test_a_nul_or_half_a_character_is_refused_wherever_it_is(web, operations, options):
    for method, path, query, body in operations:
        for text in NOT_TEXT:
            for name in body or []:
                for value in (text, [text], {text: 1}, {"a": [text]}):
                    assert f"{name}" in refusal(web.api(method, path, {name: value}, 400))
        for name in query:
            assert "a NUL" in refusal(web.api(method, f"{path}?{name}=a%00b", status=400))
        if "/x" in path:
            assert "a NUL" in refusal(web.api(method, path.replace("/x", "/a%00b"), status=400))
    assert "a NUL" in refusal(web.form("/new", {"goal": "a\0b"}, **AS_JSON))
    deep = json.loads("[" * 300 + "]" * 300)
    assert "nested" in refusal(web.api("POST", "/runs", {"options": {"check": deep}}, 400))
    for text in NOT_TEXT:
        for key in ("goal", "goal-file", "needs", "target", "name", "base", "runs-dir", "config"):
            entries = json.dumps([{"goal": "Go"}, {"goal": "Go", key: text}])
            body = {"text": entries, "options": options, "dry_run": True}
            web.api("POST", "/batches", body, 201 if key == "goal" else 400)  # an export may have a cut goal


@pytest.mark.parametrize(
    "path", ["here", "../up", "~no-such-user/x", TOO_LONG, "/a" * 3000], ids=lambda path: path[:9]
)
def test_a_relative_or_overlong_path_is_refused_in_every_option_that_takes_one(web, options, path):
    for key in ("target", "runs_dir", "config", "sandbox_read", "sandbox_write", "adapter_command", "dir"):
        given = options | {"sandbox": key.startswith("sandbox"), key: path}
        entry = {"goal": "Go"} | given
        if key == "dir":
            del entry["target"]
        for route, body in [
            ("/runs", {"goal": "Go", "options": given}),
            ("/schedules", {"goal": "Go", "name": "n", "when": "1d", "options": given}),
            ("/batches", {"text": '[{"goal": "Go"}]', "options": given}),
            ("/batches", {"text": json.dumps([entry])}),
            ("/batches", {"text": json.dumps([{"goal-file": path}]), "options": options}),
        ]:
            said = refusal(web.api("POST", route, body, 400))
            assert key in ("adapter_command", "dir") or re.search(
                "full path|too long|starts with /|is no ~", said
            )


def test_no_value_of_any_option_is_a_fault_of_the_server(web, options):
    odd = [TOO_LONG, "~no-such-user", "-x", '"', 10**400, -1, float("nan"), True, [1], [[]], {"a": {"b": 1}}]
    for key in sorted(run_keys() | {"config"}):
        for value in odd:
            body = {"text": '[{"goal": "Go"}]', "options": options | {key: value}, "dry_run": True}
            reply = web.send("POST", "/api/v1/batches", json.dumps(body), Content_Type="application/json")
            assert reply.status in (201, 400), (key, value, reply.text)
