"""What a recorded call answered, did and used."""

import json

import pytest

from superloop.agents import ADAPTERS
from superloop.agents.parsing import last_json_object
from superloop.model.agent import Usage, Window
from superloop.model.events import Kind
from tests.recordings import recorded, stream

CLIS = ("claude", "gemini", "codex")
STRANGE = (
    '{"type": "from_the_future", "error": {"message": "usage limit"}, "is_error": true}',
    '{"type": "item.completed", "item": {"type": "hologram"}}',
    '{"type": "assistant", "message": {"content": [{"type": "hologram"}]}}',
    '{"type": "message", "content": {"parts": 3}}',
    '{"no": "type"}',
    '["result"]',
    "null",
    "A new version is available!",
    '{"type": "result", "cut',
    "[" * 100_000,
    "",
)


def reply(cli, name, **streams):
    return ADAPTERS[cli].reply(recorded(cli, name, **streams))


def events(cli, stdout):
    return [event for line in stdout.split("\n") for event in ADAPTERS[cli].events(line)]


@pytest.mark.parametrize(
    ("cli", "name", "answer"),
    [
        ("claude", "structured", '{"verdict": "approve"}'),
        ("claude", "structured_never_called", "I approve"),
        ("claude", "background_two_results", "second"),
        ("gemini", "text_between_tools", "Final."),
        ("codex", "structured", '{"verdict":"approve"}'),
    ],
)
def test_the_answer_is_the_last_thing_said(cli, name, answer):
    assert reply(cli, name).text == answer


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('Here:\n```json\n{"a": {"b": "}"}}\n```\nAnything else?', '{"a": {"b": "}"}}'),
        ('The form is {"score": 10}, and {so} mine is {"score": 2}', '{"score": 2}'),
        ("Score 2/10, NOT APPROVED", None),
    ],
)
def test_json_is_found_among_prose(text, found):
    assert last_json_object(text) == found


@pytest.mark.parametrize("cli", CLIS)
def test_live_events_name_each_tool_and_its_end(cli):
    seen = events(cli, stream(cli, "success", "stdout"))
    assert [event.kind for event in seen] == [*[Kind.TOOL, Kind.TOOL_DONE] * 2, Kind.SAID, Kind.RESULT]
    assert seen[0].text.endswith("a.txt")
    assert "echo ran > b.txt" in seen[2].text
    assert seen[4].text == "All done."


def test_geminis_stderr_shows_retries_and_no_chatter():
    def remarks(name):
        lines = stream("gemini", name, "stderr").splitlines()
        return [event.kind for line in lines for event in ADAPTERS["gemini"].remarks(line)]

    assert remarks("success") == []
    assert remarks("error_rate_limit").count(Kind.RETRY) == 10


@pytest.mark.parametrize("cli", CLIS)
def test_unknown_events_and_fields_change_nothing(cli):
    stdout = stream(cli, "success", "stdout")
    widened = [json.dumps(json.loads(line) | {"new_field": [1]}) for line in stdout.splitlines()]
    mixed = "\n".join(line for known in widened for line in (known, *STRANGE))
    assert reply(cli, "success", stdout=mixed) == reply(cli, "success")
    assert events(cli, mixed) == events(cli, stdout)


@pytest.mark.parametrize(
    ("cli", "name", "tool"),
    [("claude", "dontask", "Write"), ("gemini", "readonly", "write_file"), ("codex", "readonly", "patch")],
)
def test_f2_a_denied_tool_is_named(cli, name, tool):
    assert tool in reply(cli, name).denied[0]
    assert reply(cli, "success").denied == []


@pytest.mark.parametrize(
    ("cli", "first", "requests", "cost"),
    [
        ("claude", "preassigned_id", 1, 0.00504),
        ("gemini", "success", 1, None),
        ("codex", "before_resume", 3, None),
    ],
)
def test_a_resumed_call_counts_only_its_own_usage(cli, first, requests, cost):
    before, resumed = reply(cli, first), reply(cli, "resume")
    used = resumed.usage + resumed.totals.since(before.totals)
    # The scripted model charged the same for each request.
    assert (used.input_tokens, used.output_tokens) == (1200 * requests, 50 * requests)
    assert used.cost_usd == pytest.approx(cost)


@pytest.mark.parametrize("cli", CLIS)
def test_a_killed_calls_usage_is_unknown(cli):
    killed = reply(cli, "sigkill_group")
    assert killed.usage + killed.totals == Usage()


def test_codex_names_its_conversation_even_if_it_is_killed():
    began = json.loads(stream("codex", "sigkill_group", "stdout").splitlines()[0])
    assert reply("codex", "sigkill_group").conversation == began["thread_id"]


def test_claude_reports_a_subscriptions_windows():
    good = reply("claude", "window_use_warning")
    assert good.windows == [Window("five_hour", 0.85, 1798204158), Window("seven_day", 0.3, 1798504158)]
    assert good.reset_at is None
    assert reply("claude", "usage_limit_mid_run").windows == [Window("five_hour", 1, 1798207274)]
    assert reply("claude", "success").windows == []
