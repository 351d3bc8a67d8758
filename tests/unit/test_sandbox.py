"""When Codex's own sandbox counts as broken. The contract tests break the real one."""

import pytest

from superloop.agents import ADAPTERS
from superloop.engine.calls import sandbox
from superloop.engine.submit.agent_selection import named
from superloop.model.ending import Cause
from superloop.model.errors import BadInput
from superloop.model.settings import AgentSettings
from tests.recordings import recorded, stream

DENIED = "WARNING: something else\nbwrap: setting up uid map: Permission denied\n"


def tried(stderr, *, writes=True, kind="codex", **settings):
    """Returns the fault, and the command lines that were run to find it."""
    lines = []
    agent = named("mine", {"mine": AgentSettings(kind=kind, **settings)})
    return sandbox.fault(agent, lambda argv: lines.append(" ".join(argv)) or stderr, writes=writes), lines


def test_a_failed_trial_quotes_the_cause_and_names_the_agents_own_table():
    fault, _ = tried(DENIED)
    assert "(bwrap: setting up uid map: Permission denied)" in fault
    assert "`sandbox = false` under [agents.mine]" in fault


def test_a_trial_that_fails_for_another_reason_leaves_it_to_the_call():
    assert tried("error: unexpected argument 'true' found\n\nUsage: codex sandbox <COMMAND>")[0] is None


@pytest.mark.parametrize(("writes", "mode"), [(True, "workspace-write"), (False, "read-only")])
def test_the_trial_has_the_calls_wrapper_mode_and_configuration(writes, mode):
    _, (line,) = tried("", writes=writes, wrapper="jail", args="--ephemeral --profile work")
    assert line.startswith(f'jail codex sandbox --profile work --config sandbox_mode="{mode}"')


@pytest.mark.parametrize(
    "settings", [{"kind": "claude"}, {"args": "--dangerously-bypass-approvals-and-sandbox"}]
)
def test_an_agent_that_uses_no_sandbox_is_not_tried(settings):
    assert tried(DENIED, **settings) == (None, [])


def test_a_sandbox_cannot_be_asked_of_an_agent_that_has_none():
    with pytest.raises(BadInput, match="wrapper"):
        named("claude", {"claude": AgentSettings(sandbox=True)})


def test_a_call_is_finished_if_a_later_command_did_start():
    failed = [line for line in stream("codex", "sandbox_failed", "stdout").splitlines() if "bwrap" in line]
    stdout = "\n".join([*failed, stream("codex", "success", "stdout")])
    assert ADAPTERS["codex"].reply(recorded("codex", "success", stdout=stdout)).cause is Cause.FINISHED


def test_an_edit_that_the_sandbox_failed_counts_as_denied():
    assert ADAPTERS["codex"].reply(recorded("codex", "sandbox_failed")).denied == ["edit /srv/project/b"]
