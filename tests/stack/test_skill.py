"""The skill's pages are installed whole, and say what the models and the commands do."""

import asyncio
import json
import re
import shlex

from superloop.api.manual_runs import skill_pages
from superloop.mcp_server import server
from superloop.model.record import LADDER, MOST_KEPT, MOST_STAGES, Stage
from superloop.record.manual import FORMAT, ManualRun

SCHEMA = skill_pages()["superloop/references/record-schema.md"]
PLAYBOOK = skill_pages()["superloop/references/recovery-playbook.md"]


def type_of(shape):
    match shape:
        case {"$ref": reference}:
            return reference.rpartition("/")[2]
        case {"anyOf": choices}:
            return " or ".join(map(type_of, choices))
        case {"items": item}:
            return f"list of {type_of(item)}"
        case {"const": value}:
            return json.dumps(value)
    return shape["type"]


def test_the_schema_page_lists_exactly_the_models_keys_types_and_values():
    schema = ManualRun.model_json_schema()
    sections = dict(re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", SCHEMA, re.M | re.S))
    shapes = {"state.json": schema, **schema["$defs"]}
    assert sections.keys() == shapes.keys()
    for title, shape in shapes.items():
        rows = dict(re.findall(r"^\| `(\S+)` \| (.*?) \|", sections[title], re.M))
        if "enum" in shape:
            assert [*rows] == shape["enum"]
        else:
            assert rows == {key: type_of(inner) for key, inner in shape["properties"].items()}


def test_the_schema_page_gives_the_models_limits():
    text = " ".join(SCHEMA.split())
    assert f"cut at {len(Stage(title='a' * 10_000).title)} characters" in text
    assert f"at most {MOST_STAGES} stages, and the latest {MOST_KEPT} of" in text
    assert f"At {len(LADDER)} the run is blocked" in text
    assert f"schema, which is {FORMAT} " in text


def test_every_linked_page_is_installed_with_commands_that_this_user_can_type(new_node, repo):
    new_node().cli("skill", "install", cwd=repo.path, env={"SUPERLOOP_LAUNCHER": "/clone/run"})
    folder = repo.path / ".agents/skills/superloop"
    links = re.findall(r"\]\((.*?)\)", (folder / "SKILL.md").read_text())
    assert {folder / link for link in links} == {*folder.glob("references/*")} != set()
    for link in links:
        assert "/clone/run state" in (text := (folder / link).read_text())
        assert not re.search("superloop (state|resume-scan)", text)


def test_the_playbooks_commands_complete_a_run_whose_folder_is_as_the_schema_says(new_node, repo):
    node = new_node()
    run = node.cli("state", "init", "--goal", "Go", cwd=repo.path).stdout.strip()
    for command in re.findall(r"superloop ((?:state|resume-scan)[^`\n]*)", PLAYBOOK):
        node.cli(*shlex.split(command.replace(" ID ", f" {run} ")), cwd=repo.path)
    place = repo.path / ".agent-tasks" / run
    assert json.loads((place / "state.json").read_text())["status"] == "COMPLETED"
    files = re.findall(r"^\| `(\w+\.\w+)`", SCHEMA, re.M)
    assert {*files} == {file.name for file in place.glob("[!.]*")}


def test_the_skill_for_handing_work_over_names_real_tools_and_commands(idle, tmp_path):
    idle.cli("skill", "install", cwd=tmp_path, env={"SUPERLOOP_LAUNCHER": "/opt/run"})
    page = (tmp_path / ".agents/skills/superloop-delegate/SKILL.md").read_text()
    rows = [row.split("|") for row in re.findall(r"^\|.*`.*", page, re.M)]
    tools = {tool.name for tool in asyncio.run(server().list_tools())}
    assert {name for row in rows for name in re.findall(r"`(\w+)`", row[2])} == tools
    commands = [shlex.split(command) for row in rows for command in re.findall(r"`(.*?)`", row[3])]
    assert {words[0] for words in commands} == {"/opt/run"}
    for _, verb, *rest in commands:
        usage = idle.cli(verb, "--help").stdout
        assert all(word in usage for word in rest if word.startswith("--"))
