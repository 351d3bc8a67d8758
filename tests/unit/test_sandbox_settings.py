"""A target's superloop.toml can turn the sandbox on, and can never loosen it."""

import json

import pytest

from superloop.agents import ADAPTERS
from superloop.config.caller import Caller
from superloop.config.home import Home
from superloop.config.load import run_settings
from superloop.model.errors import BadInput
from superloop.model.network import Network


@pytest.fixture
def settings(tmp_path):
    def read(of_target, of_home="", **options):
        (tmp_path / "superloop.toml").write_text(of_target)
        (tmp_path / "config.toml").write_text(of_home)
        return run_settings(Home(tmp_path), Caller.this_process(), {"target": str(tmp_path), **options})

    return read


def test_it_is_off_by_default_and_a_target_turns_it_on_unless_the_user_says_no(settings):
    assert not settings("").sandbox
    assert settings("Sandbox = true").sandbox
    assert not settings("sandbox = true", sandbox=False).sandbox
    assert settings('sandbox-network = "none"', 'sandbox-network = "open"').sandbox_network == "none"


@pytest.mark.parametrize("value", ["false", '"no"', "0"])
def test_a_target_cannot_turn_it_off(settings, value):
    assert settings(f"sandbox = {value}", "sandbox = true").sandbox


@pytest.mark.parametrize(
    "line",
    [
        'sandbox-read = "~/.ssh"',
        'Sandbox_Write = "/tmp"',
        'sandbox-hosts = "example.com"',
        "sandbox-ports = 5432",
        'sandbox-network = "open"',
        "in-place = true",
    ],
)
def test_a_target_cannot_loosen_it(settings, line):
    with pytest.raises(BadInput, match=f"superloop.toml: {line.split()[0].lower().replace('_', '-')}"):
        settings(line, "sandbox = true")


def test_the_user_may_ask_for_what_the_target_may_not(settings):
    assert settings("in-place = true", sandbox=True, in_place=True).in_place


def test_lists_are_read_as_people_type_them(settings):
    found = settings(
        "",
        'sandbox-hosts = "A.example, https://b.example:8443/simple .c.example"\nsandbox-ports = "5432, 8080"',
    )
    assert (found.sandbox_hosts, found.sandbox_ports) == (
        ["a.example", "b.example:8443", "*.c.example"],
        [5432, 8080],
    )


def test_a_gateway_is_allowed_on_its_own_port_and_a_local_one_is_forwarded():
    network = Network("closed").reaching(
        ("vendor.example",), ["https://gate.example:8443/v1", "http://localhost:4000"]
    )
    allowed = [("vendor.example", 443), ("gate.example", 8443)]
    refused = [("vendor.example", 22), ("gate.example", 443), ("xvendor.example", 443), ("localhost", 4000)]
    assert [each for each in allowed + refused if not network.refusal(*each)] == allowed
    assert network.ports == (4000,)


@pytest.mark.parametrize(
    ("cli", "file", "content"),
    [
        (
            "claude",
            ".credentials.json",
            {"claudeAiOauth": {"accessToken": "kept", "refreshToken": "out"}, "mcpOAuth": "out"},
        ),
        ("claude", ".claude.json", {"primaryApiKey": "kept", "projects": "out"}),
        ("codex", "auth.json", {"tokens": {"access_token": "kept", "refresh_token": "out"}}),
        ("codex", "auth.json", {"OPENAI_API_KEY": "kept"}),
    ],
)
def test_a_login_goes_in_without_its_refresh_token(cli, file, content):
    edit = ADAPTERS[cli].needs.copied[file]
    copy = edit(json.dumps(content).encode()).decode()
    assert ('"kept"' in copy, '"out"' in copy, edit(b"[")) == (True, False, b"{}")
