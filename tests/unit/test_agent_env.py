"""Which of the worker's variables an agent gets, and what it is billed to."""

import pytest

from superloop.engine.calls.agent_env import billed_to, for_agent
from superloop.model.agent import Agent
from superloop.process.environment import ALWAYS, allowed

AWS = {"AWS_PROFILE": "work", "AWS_SECRET_ACCESS_KEY": "dummy"}
GOOGLE = {"GOOGLE_APPLICATION_CREDENTIALS": "/key.json", "CLOUD_ML_REGION": "global"}
AZURE = {"AZURE_CLIENT_ID": "dummy"}
CLOUDS = AWS | GOOGLE | AZURE
SWITCHES = {
    "CLAUDE_CODE_USE_BEDROCK": AWS,
    "CLAUDE_CODE_USE_VERTEX": GOOGLE,
    "CLAUDE_CODE_USE_FOUNDRY": AZURE,
}


def agent(kind="claude", **settings):
    return Agent(name=kind, kind=kind, **settings)


@pytest.mark.parametrize("switch", SWITCHES)
def test_a_clouds_credentials_pass_with_its_switch_wherever_that_is_set(switch):
    on = {switch: "1"}
    assert for_agent(agent(), CLOUDS | on, {}) == for_agent(agent(), CLOUDS, on) == SWITCHES[switch] | on
    assert switch in billed_to(agent(), on | {"ANTHROPIC_API_KEY": "unused"})


@pytest.mark.parametrize("off", ["", "0", "false"])
def test_a_switch_that_the_agents_own_env_turns_off_passes_nothing(off):
    env = for_agent(agent(), AWS | {"CLAUDE_CODE_USE_BEDROCK": "1"}, {"CLAUDE_CODE_USE_BEDROCK": off})
    assert (env, billed_to(agent(), env)) == ({"CLAUDE_CODE_USE_BEDROCK": off}, None)


def test_another_clis_switch_passes_nothing():
    assert for_agent(agent("codex"), AWS | {"CLAUDE_CODE_USE_BEDROCK": "1"}, {}) == {}


@pytest.mark.parametrize(
    ("kind", "billed", "login"),
    [
        ("claude", CLOUDS | dict.fromkeys([*SWITCHES, "ANTHROPIC_API_KEY"], "1"), "CLAUDE_CODE_OAUTH_TOKEN"),
        ("gemini", {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GEMINI_API_KEY": "dummy"}, "GOOGLE_CLOUD_PROJECT"),
        ("codex", {"CODEX_API_KEY": "dummy"}, "CODEX_ACCESS_TOKEN"),
    ],
)
def test_a_subscription_keeps_its_login_and_gets_nothing_that_is_billed_by_use(kind, billed, login):
    workers = billed | {login: "dummy"}
    assert for_agent(agent(kind), workers, {}) == workers
    assert for_agent(agent(kind, auth="subscription"), workers, {}) == {login: "dummy"}


def test_a_subscription_still_gets_the_cloud_variables_that_the_project_is_given():
    assert for_agent(agent(auth="subscription"), {}, AWS | {"CLAUDE_CODE_USE_BEDROCK": "1"}) == AWS


def test_a_proxy_for_all_schemes_passes():
    proxies = dict.fromkeys(["ALL_PROXY", "all_proxy"], "socks5://proxy.example")
    assert allowed(ALWAYS, proxies) == proxies


def test_codex_gets_no_base_url_that_it_would_ignore():
    assert for_agent(agent("codex"), {"OPENAI_BASE_URL": "https://gateway.example"}, {}) == {}
