"""Archives a finished, a blocked and a working run of each workflow, a blocked update and a schedule."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from superloop.demo import stage
from superloop.demo.stories import STORIES
from superloop.services import embedded
from tests import formats
from tests.harness.node import Node, tool_folder
from tests.harness.repo import Repo
from tests.harness.waiting import until

CHECK = "python3 -m unittest -q"


def start(node, workflow, state):
    story, root = STORIES[workflow], node.folder
    options = {"check": CHECK, "revive_after": [3600], **story.options, "name": f"{workflow}-{state}"}
    options |= {"topic": state} if workflow == "diagnose" else {}
    return node.start(
        root / "shop", f"{root}/agent {workflow} {state}", story.goal, workflow=workflow, **options
    )


def block_an_update(node):
    shop, root = Repo.at(node.folder / "shop"), node.folder
    shop.git("checkout", "--quiet", "-b", "side")
    agent, options = f"{root}/agent update blocked", {"name": "update-blocked", "revive_after": [3600]}
    node.settled(node.start(shop, agent, check="grep -qx mine note", **options))
    shop.commit({"note": "theirs\n"})
    shop.git("checkout", "--quiet", "-")
    (root / "update-blocked").write_text("resolve")
    node.cli("update", "update-blocked", code=3)


def record(archive, root):
    extra = {name: shutil.which(name) for name in ("node", "openspec")}
    os.environ["PATH"] = str(tools := tool_folder(root / "bin"))
    for name, program in extra.items():
        (tools / name).symlink_to(program)
    formats.write_agent(root)
    stage._repository(root / "shop")
    node = Node(root, "concurrency = 6")
    try:
        node.cli("up")
        for workflow in formats.WORKFLOWS:
            finished = node.settled(start(node, workflow, "finished"))
            assert finished.status == "COMPLETED", node.log(finished)
            last_call = (root / "calls").read_text().splitlines()[-1].split()[1]
            for state in ("blocked", "working"):
                (root / f"{workflow}-{state}").write_text(last_call)
            assert node.settled(start(node, workflow, "blocked")).reason == "three_strikes"
            node.when(start(node, workflow, "working"), lambda run: run.record.checkpoints)
            until((root / f"{workflow}-hangs").exists)
        block_an_update(node)
        node.cli("clean")
        agent = f"{root}/agent task scheduled"
        node.cli(
            "schedule",
            "add",
            "often",
            "30s",
            "Mend it",
            "-d",
            "shop",
            "--check",
            CHECK,
            "--adapter-command",
            agent,
            "--timezone",
            "UTC",
        )
        node.kill_everything()
        with embedded.using(node.home):
            formats.pack(archive, root, formats.keys_of(node.engine.redis))
    finally:
        node.close()


if __name__ == "__main__":
    archive = formats.HERE / f"{int(sys.argv[1])}.tar.xz"
    if archive.exists():
        sys.exit(f"{archive} exists, and must stay as it is.")
    with tempfile.TemporaryDirectory() as folder:
        record(archive, Path(folder))
