"""Archives what is new in format 3: children, a user's sandboxed workflow, a watch and a pull request."""

import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from superloop.services import embedded
from tests import formats
from tests.forges.gitea import Gitea, GiteaServer
from tests.harness.node import Node, tool_folder
from tests.harness.repo import Repo
from tests.harness.waiting import until

ASKING = """
from superloop.workflow import *
WORKER = Role("worker", "{{ goal }}", str, writes=True)
def main(flow):
    flow.baseline("baseline", flow.settings.check)
    flow.ask("ask", Question(text="Go on?", choices={"yes": "Do."}))
    answer = flow.agent("work", WORKER)
    flow.gate("gate", flow.settings.check)
    return flow.complete(answer)
WORKFLOW = Workflow(main, [WORKER])
"""


def record(archive, root, forge):
    os.environ["PATH"] = str(tool_folder(root / "bin"))
    formats.write_agent_3(root)
    shop, url = Repo(root / "shop"), f"http://127.0.0.1:{forge.port}"
    shop.git("push", "--quiet", forge.git_url, "main")
    until(forge.has_code)
    config = f'concurrency = 6\n[forges.ours]\nkind = "gitea"\nurl = "{url}"\ntoken-env = "OUR_FORGE"'
    node, agent = Node(root, config, OUR_FORGE=forge.token), f"{root}/agent"
    try:
        node.cli("up")
        own = "--no-sandbox", "--no-audit", "--check", "test -f a", "--adapter-command", "touch a"
        node.cli("watch", "add", "night", f"{url}/{forge.name}", "--label", "go", "--every", "1s", *own)
        forge.label(forge.open_issue("Make a", "Please.", "writer"), "go", "writer")
        until(lambda: any(run.pull and run.pull.url for run in node.engine.runs.newest()))
        shared = {"check": "test -f a", "autonomous": True}
        assert node.run(shop, agent, name="plan-finished", workflow="plan", **shared).is_done
        node.cli("clean")
        (root / "hang").touch()
        node.start(shop, agent, name="plan-working", workflow="plan", **shared)
        node.start(shop, agent, "Make the file a.", name="best-of-working", best_of=2, **shared)
        until(lambda: len([*root.glob("hangs-*")]) == 3)
        (root / "own.py").write_text(ASKING)
        asking = node.run(
            shop, "touch a", name="own-asking", workflow=root / "own.py", sandbox=True, **shared
        )
        assert asking.reason == "question"
        node.kill_everything()
        with embedded.using(node.home):
            formats.pack(archive, root, formats.keys_of(node.engine.redis))
    finally:
        node.close()


if __name__ == "__main__":
    if (archive := formats.HERE / "3.tar.xz").exists():
        sys.exit(f"{archive} exists, and must stay as it is.")
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory() as data,
        closing(GiteaServer(Path(data))) as server,
    ):
        record(archive, Path(folder), Gitea(server))
