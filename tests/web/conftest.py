from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from superloop.model.errors import BadInput
from superloop.store.runs import only_readable
from tests.harness import browser, programs
from tests.harness.morning import Morning
from tests.harness.node import Node
from tests.harness.waiting import PATIENCE_SECONDS
from tests.harness.web import Web

AXE = Path(__file__).parents[2] / ".test-runners/node_modules/axe-core/axe.min.js"

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="session")
def served_node(tmp_path_factory, tools):
    node = Node(tmp_path_factory.mktemp("node"), web=True, PATH=str(tools), SERVERS_SECRET="dummy-secret")
    node.cli("up")
    yield node
    node.close()


@pytest.fixture
def node(served_node, bare_path):
    """A running stack with a dashboard, whose first page a test finds empty."""
    yield served_node
    engine = served_node.engine
    for run in [*only_readable(engine.runs.newest(unfinished=True))]:
        with suppress(BadInput):  # it has ended since
            served_node.cancel(run)
    engine.redis.command("DEL", "superloop:worklist", "superloop:pauses")


@pytest.fixture
def web(node):
    return Web(node)


@pytest.fixture
def morning(node, repo, script):
    return Morning(node, repo, script)


@pytest.fixture
def chromium():
    browser.require()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser.PROGRAM, env={"PATH": browser.PATH})


@pytest.fixture
def accessibility_faults():
    """Returns a function that lists what axe-core finds wrong with a page."""
    if not AXE.exists():
        programs.skip_if_missing(["axe-core"], "runners")

    def faults(page):
        page.evaluate(AXE.read_text())
        found = page.evaluate("axe.run()")["violations"]
        return [
            (each["id"], node["html"][:200], node["failureSummary"])
            for each in found
            for node in each["nodes"]
        ]

    return faults


@pytest.fixture
def visit(chromium):
    """Opens a page by the link of `superloop open`. No script may fail, or break the content policy."""
    faults = []

    def opened(node, *words, **options):
        page = chromium.new_context(**options).new_page()
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(node.cli("open", *words).stdout.strip())
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        return page

    yield opened
    assert faults == []
