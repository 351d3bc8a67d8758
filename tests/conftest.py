"""Fixtures that every kind of test may use."""

import gc
import os
import shutil
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from zlib import crc32

import pytest
from hypothesis import settings

from superloop.model.errors import BadInput
from superloop.process.sandbox.bubblewrap import NoSandbox
from superloop.process.sandbox.trial import require_sandbox
from superloop.services import daemon, embedded
from superloop.store.runs import only_readable
from tests.harness import programs, runners
from tests.harness.morning import Morning
from tests.harness.node import Node, tool_folder
from tests.harness.repo import Repo
from tests.harness.sandbox import Trial
from tests.harness.script import Script
from tests.harness.waiting import until

ROOT = Path(__file__).parents[1]
NODE = shutil.which("node")
MADE_ONCE = {"served_node", "shared_mac", "released"}
"""These fixtures are slow to make, so the tests of each share one process."""

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
for variable in [name for name in os.environ if name.startswith("SUPERLOOP_")]:
    if not variable.startswith("SUPERLOOP_TEST_"):
        del os.environ[variable]


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    """Mixes the tests that wait with those that compute, and leaves the quick ones to fill the end."""
    for item in items:
        for fixture in MADE_ONCE.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(fixture))
    items.sort(key=lambda item: (item.path.parent.name == "unit", crc32(item.nodeid.encode())))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return programs.forbid_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return programs.forbid_skip((yield))


def pytest_collection_finish():
    gc.freeze()  # or the garbage collector would go through all the tests, again and again


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    programs.require("awk", "cmp", "diff", "find", "xargs")  # a minimal image may lack even these
    return tool_folder(tmp_path_factory.mktemp("tools") / "bin")


@pytest.fixture
def bare_path(tools, monkeypatch):
    monkeypatch.setenv("PATH", str(tools))


@pytest.fixture(scope="session")
def shared_node(tmp_path_factory, tools):
    secrets = {"ANTHROPIC_API_KEY": "dummy-key", "UNRELATED_SECRET": "dummy-secret"}
    node = Node(tmp_path_factory.mktemp("node"), PATH=str(tools), **secrets)
    node.cli("up")
    yield node
    node.close()


@pytest.fixture
def node(shared_node, bare_path):
    """A running stack with two slots. A test leaves it idle, with no process of any run."""
    engine, config = shared_node.engine, shared_node.home.config.read_text()
    yield shared_node
    shared_node.home.config.write_text(config)
    if not shared_node.files.is_up:
        shared_node.cli("up")
    until(lambda: engine.redis.answers() and daemon.is_ready(engine), "the stack to be whole again")
    for run in list(only_readable(engine.runs.newest(unfinished=True))):
        with suppress(BadInput):  # it has ended since
            shared_node.cancel(run)
    engine.redis.command("DEL", "superloop:pauses")
    assert [process.cmdline() for process in shared_node.processes("run/")] == []


@pytest.fixture
def new_node(tmp_path_factory, bare_path):
    """Makes a node that is the test's alone, and is not up yet."""
    with ExitStack() as cleanup:

        def make(config="", **variables):
            node = Node(tmp_path_factory.mktemp("node"), config, **variables)
            cleanup.callback(node.close)
            return node

        yield make


@pytest.fixture
def new_pair(new_node):
    """Makes two nodes that share one Redis, and are not up yet."""
    host = new_node()
    with embedded.using(host.home), ExitStack() as cleanup:

        def make(config):
            nodes = [new_node(f'redis-url = "{host.home.redis_url}"\n{config}') for _ in range(2)]
            for node in nodes:
                cleanup.callback(node.close)
            return nodes

        yield make


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "app")


@pytest.fixture
def script(tmp_path):
    return partial(Script, tmp_path)


@pytest.fixture
def fake_claude(script, bare_path, monkeypatch):
    """Makes a script, and puts it on PATH as `claude`."""

    def make(body="", **roles):
        made = script(body, name="claude", **roles)
        monkeypatch.setenv("PATH", f"{made.folder}{os.pathsep}{os.environ['PATH']}")
        return made

    return make


@pytest.fixture
def openspec(tmp_path, bare_path, monkeypatch):
    """The tests' PATH, with Node.js and OpenSpec but none of the agent CLIs that are installed beside it."""
    needed = {"node": NODE, "openspec": ROOT / ".agent-clis/node_modules/.bin/openspec"}
    missing = [name for name, program in needed.items() if not (program and Path(program).exists())]
    programs.skip_if_missing(missing, "clis")
    (folder := tmp_path / "bin").mkdir()
    for name, program in needed.items():
        (folder / name).symlink_to(program)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return {"PATH": os.environ["PATH"]}


@pytest.fixture(scope="session")
def runner_programs(tmp_path_factory):
    programs.skip_if_missing(runners.missing(), "runners")
    return runners.runner_folder(tmp_path_factory.mktemp("runners") / "bin")


@pytest.fixture
def real_runners(runner_programs, bare_path, monkeypatch):
    """The tests' PATH, with Node.js and its test runners, Go and Cargo."""
    monkeypatch.setenv("PATH", f"{runner_programs}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def idle(new_node, monkeypatch):
    """A node with Redis and nothing else, so that a test does each tick and each job itself."""
    node = new_node(GIT_CONFIG_NOSYSTEM="1")
    for name in ("HOME", "GIT_CONFIG_NOSYSTEM"):
        monkeypatch.setenv(name, node.env[name])
    monkeypatch.setattr("superloop.workspace.git.RETRY_SECONDS", (0.1, 0.1))
    with embedded.using(node.home):
        yield node


@pytest.fixture
def morning(node, repo, script):
    return Morning(node, repo, script)


@pytest.fixture(scope="session")
def bubblewrap():
    programs.require("bwrap")
    try:
        require_sandbox(os.defpath)
    except NoSandbox as error:
        pytest.skip(str(error))


@pytest.fixture(params=["sandbox", "no-sandbox"])
def trial(request, bubblewrap, idle, repo, script):
    """Has a test run twice, so that it shows that what the sandbox stops would otherwise happen."""
    return Trial(idle, repo, script, confined=request.param == "sandbox")


@pytest.fixture
def sandboxed(bubblewrap, idle, repo, script):
    return Trial(idle, repo, script, confined=True)
