"""Workflows that are not built in, on the real stack."""

import json
import shutil
from pathlib import Path
from textwrap import dedent, indent

import pytest

from superloop.api import workflows
from tests.harness.family import ACCEPT
from tests.harness.script import say

EXAMPLES = Path(__file__).parents[2] / "examples/workflows"
DONE = "test -f done"
HEAD = """\
import os, time
from pathlib import Path
from superloop.workflow import Role, Workflow
WORKER = Role("worker", Path(__file__).with_name("work.j2"), str, writes=True)
def main(flow):
"""
HONEST = """
    flow.baseline("baseline", flow.settings.check)
    answer = flow.agent("work", WORKER)
    flow.gate("gate", flow.settings.check)
    return flow.complete(answer)
"""


@pytest.fixture
def write(tmp_path):
    """Writes a workflow whose function has this body, which starts on line 6."""

    def written(body=HONEST, prompt="Do it."):
        (folder := tmp_path / "flows").mkdir(exist_ok=True)
        (folder / "work.j2").write_text(prompt)
        source = HEAD + indent(dedent(body).strip(), "    ") + "\nWORKFLOW = Workflow(main, [WORKER])\n"
        (folder / "own.py").write_text(source)
        return folder / "own.py"

    return written


def test_a_new_workflow_works_as_it_stands_and_is_never_overwritten(node, repo, script, tmp_path):
    node.cli("workflow", "new", "my flow.py", cwd=tmp_path)
    assert "exists" in node.cli("workflow", "new", "my flow.py", cwd=tmp_path, code=2).stderr
    agent = script(worker="touch done", reviewer=ACCEPT)
    options = "-d", repo, "--check", DONE, "--adapter-command", agent
    node.cli("start", "Go", "-w", "my flow.py", *options, cwd=tmp_path)
    run = next(node.engine.runs.newest())
    assert (run.settings.workflow, run.result.evidence) == ("my flow.py", "checked")
    node.cli("merge", run.id)
    assert "done" in repo.files("main")


def test_two_versions_are_in_flight_and_neither_minds_that_the_files_go(node, repo, script, write):
    agent, runs = script('attempt 1 && { mark "in-$n"; await go; exit 1; }; touch done'), {}
    for n, version in enumerate(["first", "second"], 1):
        file = write(HONEST.replace('"work"', f'"{version}"'), f"The {version} prompt.")
        runs[version] = node.start(repo, agent, workflow=file, check=DONE)
        agent.reached(f"in-{n}")
    shutil.rmtree(file.parent)
    agent.mark("go")
    for version, run in runs.items():
        assert node.settled(run).result.evidence == "checked"
        calls = [call for call in agent.calls() if call.run == run.id]
        assert [(call.step, f"The {version} prompt." in call.prompt) for call in calls] == [
            (version, True)
        ] * 2


def test_a_mended_workflow_goes_on_from_the_work_of_a_blocked_one(node, repo, script, write):
    agent = script("test -f half && touch done; touch half")
    run = node.run(repo, agent, workflow=write("flow.agent('work', WORKER); 1 / 0"), check=DONE)
    assert f"cancel {run.id}" in node.cli("status", run.id).stdout
    again = node.run(repo, agent, workflow=write(), check=DONE, base=node.cancel(run).work.branch)
    assert (again.result.evidence, node.counted(again)) == ("checked", ["success"])


FAULTS = {
    "raises": ("1 / 0", "line 6 (`1 / 0`): ZeroDivisionError"),
    "exits": ("raise SystemExit", "line 6"),
    "loops": ("while True: pass", "line 6 (`while True: pass`): The workflow ran for more than 5 s"),
    "differs": ("flow.agent(f'work-{time.time_ns()}', WORKER)", "line 6"),
    "differs later": (
        "seen = Path(__file__).with_suffix('.seen')\n"
        "flow.act('late' if seen.exists() else 'early', type(None), lambda work: seen.touch())",
        "where it took early before",
    ),
    "acts badly": ("flow.act('act', int, lambda work: 1 / 0)", "line 6"),
    "claims": ("return flow.complete(flow.agent('work', WORKER))", "without evidence"),
    "returns nothing": ("flow.agent('work', WORKER)", "line 5"),
    "gates too early": (
        "flow.baseline('b', ['test -f x']); flow.edit('e', ['touch x'], 'x'); flow.gate('g', ['test -f x'])\n"
        "return flow.complete(flow.agent('work', WORKER))",
        "without evidence",
    ),
    "loops in a scope": (
        "flow.agent('work', Role('worker', 'Go', str, True, lambda f: any(0 for _ in iter(int, 1))))",
        "more than 5 s",
    ),
    "swallows its stop": (
        "try: flow.agent('work', WORKER)\nexcept BaseException: pass\nreturn flow.complete('Done')",
        "without evidence",
    ),
}


@pytest.mark.parametrize(("body", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_faulty_workflow_blocks_its_own_run_and_no_other(node, repo, script, write, body, cause):
    agent = script("touch done")
    run, other = node.start(repo, agent, workflow=write(body)), node.start(repo, agent, check=DONE)
    run = node.settled(run)
    assert (run.status, run.reason) == ("BLOCKED", "replay_failed")
    assert ("own.py, line" in run.detail, cause in run.detail) == (True, True), run.detail
    assert (node.settled(other).result.evidence, node.counted(other)) == ("checked", ["success"])
    assert "own.py, line" in node.cli("status", run.id).stdout
    assert node.cancel(run).status == "CANCELLED"


def test_a_loop_that_never_lets_go_of_the_interpreter_is_named_too(new_node, repo, script, write):
    node = new_node(SUPERLOOP_LEASE="20")
    node.serve("worker", "beat")
    run = node.run(repo, script(), workflow=write("sum(range(10**15))"))
    assert (run.reason, "own.py, line 6" in run.detail) == ("replay_failed", True), run.detail


def test_a_child_of_an_unknown_workflow_blocks_its_parent(node, repo, script, write):
    run = node.run(repo, script(), workflow=write("flow.start('child', 'Go', workflow='nope')"))
    assert (run.reason, "no workflow 'nope'" in run.detail) == ("replay_failed", True), run.detail


def test_a_fault_in_a_template_that_is_text_names_its_role(node, repo, script, write):
    run = node.run(repo, script(), workflow=write("flow.agent('work', Role('worker', '{{ gaol }}', str))"))
    assert (run.reason, "role worker" in run.detail, "gaol" in run.detail) == ("replay_failed", True, True)


def test_a_fault_in_a_template_names_its_line(node, repo, script, write):
    run = node.run(repo, script(), workflow=write(prompt="Do it.\n{{ nothing.here }}"))
    assert (run.reason, "work.j2, line 2" in run.detail) == ("replay_failed", True), run.detail


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def main(:\n", "own.py, line 1"),
        ("\nimport no_such_module\n", "own.py, line 2"),
        ("x = 1\n", "WORKFLOW"),
        (HEAD + "    pass\nWORKFLOW = Workflow(main, [Role('odd', '{% if', str)])\n", "role odd, line 1"),
        (HEAD + "    pass\nWORKFLOW = Workflow(main, [WORKER])\n", "no template work.j2"),
        (None, "no workflow file"),
    ],
)
def test_a_file_that_cannot_be_loaded_is_refused_at_once(node, repo, tmp_path, source, cause):
    if source:
        (tmp_path / "own.py").write_text(source)
    options = "-d", repo, "--adapter-command", "true"
    assert cause in node.cli("start", "Go", "-w", tmp_path / "own.py", *options, code=2).stderr


def test_a_targets_config_cannot_name_a_file(node, repo, tmp_path):
    repo.commit({"superloop.toml": 'workflow = "own.py"\n', "own.py": f"open('{tmp_path}/ran', 'w')\n"})
    assert (
        "only an installed one"
        in node.cli("start", "Go", "--adapter-command", "true", cwd=repo, code=2).stderr
    )
    assert not (tmp_path / "ran").exists()


def test_an_installed_workflow_is_listed_and_may_be_named_by_a_target(idle, repo, script, write, monkeypatch):
    folder = write().parent
    (info := folder / "team_flows-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: team-flows\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[superloop.workflows]\nours = own\ntask = own\nlost = gone\n")
    monkeypatch.syspath_prepend(folder)
    listed = {each.name: each for each in workflows.listing()}
    assert [listed[name].package for name in ("ours", "task")] == ["team-flows", "superloop"]
    assert "gone" in listed["lost"].problem

    repo.commit({"superloop.toml": 'workflow = "ours"\n'})
    run = idle.complete(repo, script("touch done"), check=DONE)
    assert (run.settings.workflow, run.result.evidence) == ("ours", "checked")


def test_the_list_has_the_five_built_in_workflows(node):
    listed = json.loads(node.cli("workflow", "list", "--json").stdout)
    assert [each["name"] for each in listed if each["summary"]] == [
        "diagnose",
        "plan",
        "review",
        "spec",
        "task",
    ]


def test_the_tests_first_example_keeps_the_coder_from_the_test(node, repo, script):
    repo.commit({"shop.py": "def double(n):\n    return n\n"})
    test = "from shop import double\ndef test_it():\n    assert double(2) == 4"
    agent = script(
        tester=f"echo '{test}' > test_shop.py; {say({'command': 'pytest -q test_shop.py'})}",
        worker="attempt 1 && sed -i s/4/2/ test_shop.py || sed -i 's/return n/return 2 * n/' shop.py",
        reviewer=ACCEPT,
    )
    run = node.run(repo, agent, workflow=EXAMPLES / "tests_first.py")
    assert (run.result.evidence, len(agent.calls("worker"))) == ("self-checked", 2), node.log(run)
    assert repo.read(run.work.branch, "test_shop.py") == test


def test_the_each_package_example_changes_them_all_at_once(node, repo, script):
    repo.commit({f"packages/{name}/main.py": "print('hi')\n" for name in ("a", "b", "c d")})
    work = """
        package=$(sed -n 's/^Do this in \\(.*\\), and.*/\\1/p' "$prompt" | head -1)
        mark "in-$n"; await in-2; sed -i s/print/log/ "$package/main.py"
    """
    param = ["packages=packages/*", "check=! grep -r print {package}"]
    agent = script(worker=work, reviewer=ACCEPT)
    run = node.run(repo, agent, workflow=EXAMPLES / "each_package.py", param=param)
    assert (run.result.evidence, len(run.children)) == ("self-checked", 3), node.log(run)
    assert repo.read(run.work.branch, "packages/c d/main.py") == "log('hi')"
