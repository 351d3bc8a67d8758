import os
from contextlib import ExitStack, closing

import pytest

from superloop.forges.github import GitHub as GitHubClient
from superloop.model.errors import Problem
from superloop.services import embedded
from tests.forges import schemas
from tests.forges.gitea import Gitea, GiteaServer
from tests.forges.github import GitHub
from tests.forges.relay import Relay
from tests.forges.team import Team
from tests.harness import programs

CONFIG = """
forge-poll = 1
[forges.ours]
kind = "{kind}"
url = "{url}"
token-env = "OUR_FORGE"
"""


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    try:
        server = GiteaServer(tmp_path_factory.mktemp("gitea"))
    except Problem as error:  # it could not be fetched
        pytest.skip(str(error))
    with closing(server):
        yield server


@pytest.fixture(params=["gitea", "github"])
def forge(request, tmp_path):
    if not (schemas.FOLDER / "installed").exists():
        programs.skip_if_missing(["Gitea", "GitHub's schemas"], "forges")
    if request.param == "gitea":
        made = Gitea(request.getfixturevalue("gitea_server"))
    else:
        made = GitHub(tmp_path / "github")
    with closing(made):
        yield made


@pytest.fixture
def team(forge, new_node, repo, script, monkeypatch):
    """The node has Redis and nothing else, so a test does the jobs and beat's looks itself."""
    with ExitStack() as cleanup:
        relay = cleanup.enter_context(closing(Relay(forge.port)))
        config = CONFIG.format(kind=forge.kind, url=relay.url)
        node = new_node(config, OUR_FORGE=forge.token, GIT_CONFIG_NOSYSTEM="1")
        # With a URL for its own Redis, a command starts no stack.
        node.env["SUPERLOOP_REDIS_URL"] = node.home.redis_url
        for name in ("HOME", "SUPERLOOP_HOME", "SUPERLOOP_REDIS_URL", "OUR_FORGE", "GIT_CONFIG_NOSYSTEM"):
            monkeypatch.setenv(name, node.env[name])
        for name in [
            name for name in os.environ if name.lower().endswith("_proxy") or name.endswith("_TOKEN")
        ]:
            monkeypatch.delenv(name)
        monkeypatch.setattr(GitHubClient, "WRITE_SPACING", 0)
        monkeypatch.setattr("superloop.workspace.git.RETRY_SECONDS", (0.1,))
        cleanup.enter_context(embedded.using(node.home))
        yield Team(node, forge, relay, repo, script)
