"""Talks to `superloop mcp` through the SDK's own client, on stdio."""

import json
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from superloop.mcp_server import MOST_BYTES


class Tools:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def listed(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def text(self, name, /, *, fails=False, **arguments):
        result = self._portal.call(self._client.call_tool, name, arguments)
        text = result.content[0].text
        assert (bool(result.is_error), len(text.encode()) <= MOST_BYTES + 100) == (fails, True), text
        return text

    def __call__(self, name, /, **arguments):
        return json.loads(self.text(name, **arguments))


@contextmanager
def served(node, repo, agent):
    env = node.env | {"SUPERLOOP_ADAPTER_COMMAND": str(agent)}
    server = StdioServerParameters(
        command=sys.executable, args=["-I", "-m", "superloop", "mcp"], env=env, cwd=repo.path
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Tools(portal, client)
