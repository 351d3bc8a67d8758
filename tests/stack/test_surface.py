"""Nothing that a release made public disappears.

SUPERLOOP_TEST_EXTEND_SURFACE=1 adds what is new to `tests/surface/released.txt`. No line is ever removed.
"""

import os

from tests import surface

WIDENED = {"command superloop merge {RUN}": "command superloop merge [[RUN]...]..."}
"""These commands take all that they did, and more."""


def test_every_released_command_option_name_step_and_key_is_still_there(new_node, openspec):
    node = new_node()
    node.cli("up")
    parts = surface.commands(node), surface.workflows(node), surface.listings(node)
    today = {
        line
        for part in (*parts, surface.python(), surface.workflow_api(), surface.servers(), surface.codes())
        for line in part
    }
    released = set(surface.RELEASED.read_text().splitlines())
    assert sorted({WIDENED.get(line, line) for line in released} - today) == []
    if os.environ.get("SUPERLOOP_TEST_EXTEND_SURFACE"):
        surface.RELEASED.write_text("".join(f"{line}\n" for line in sorted(today | released)))


def test_each_exit_code_keeps_its_meaning(node, repo, script):
    def started(body, **options):
        return node.start(repo, script(body), check="test -f done", **options).id

    node.cli("wait", started("touch done"), code=0)
    node.cli("wait", started("true", max_calls=1), code=3)
    node.cli("wait", hanging := started("hang"), "--timeout", "0.1", code=124)
    node.cli("cancel", hanging)
    node.cli("wait", hanging, code=1)
    node.cli("wait", "no-such-run", code=2)
    node.cli("status", env={"SUPERLOOP_REDIS_URL": f"unix://{repo}/no-socket"}, code=4)
