"""How each recorded call ended, and when a limit resets."""

import json
import time
from dataclasses import replace
from datetime import datetime

import pytest

from superloop.agents import ADAPTERS
from superloop.agents.resets import reset_time
from superloop.engine.calls.output import activity_of, ending_of
from superloop.model.agent import Agent, Output
from superloop.model.ending import Cause, Exit
from tests.recordings import EXITS, NOW, recorded, stream

ENDINGS = {
    "claude": {
        Cause.FINISHED: (
            "success preassigned_id resume structured structured_never_called dontask window_use_warning "
            "background_two_results run_in_background"
        ),
        Cause.UNAVAILABLE: (
            "no_credentials capped_auth auth_oauth error_billing organization_disabled "
            "organization_disabled_oauth no_cloud_credentials"
        ),
        Cause.USAGE_LIMIT: (
            "usage_limit_oauth usage_limit_mid_run capped_rate_limit capped_overloaded capped_server "
            "capped_conn_refused server_hangs spend_limit"
        ),
        Cause.CONVERSATION_LOST: "resume_missing",
        Cause.ERROR: (
            "error_bad_model error_context huge_prompt max_budget max_turns structured_invalid "
            "root_bypass_refused session_id_reused"
        ),
        Cause.KILLED: "sigint_group sigterm_group sigkill_group",
        Cause.TIME_LIMIT: "stdin_open",
    },
    "gemini": {
        Cause.FINISHED: "success resume text_between_tools readonly",
        Cause.UNAVAILABLE: (
            "no_credentials no_auth_type_selected error_auth error_bad_key untrusted unsupported_location"
        ),
        Cause.USAGE_LIMIT: (
            "error_usage_limit error_rate_limit capped_overloaded capped_server capped_conn_refused"
        ),
        Cause.CONVERSATION_LOST: "resume_missing resume_other_cwd resume_after_first_turn_error",
        Cause.ERROR: (
            "empty_reply safety_block loop_detected big_reply error_context error_bad_model "
            "max_turns session_id_reused"
        ),
        Cause.KILLED: "sigint_group sigterm_group sigkill_group",
        Cause.TIME_LIMIT: "background_then_exit",
    },
    "codex": {
        Cause.FINISHED: "success before_resume resume structured readonly",
        Cause.UNAVAILABLE: "no_credentials builtin_no_credentials error_auth error_billing not_in_plan",
        Cause.USAGE_LIMIT: (
            "error_usage_limit builtin_usage_limit_days error_rate_limit rate_limit_in_stream "
            "error_overloaded error_server conn_refused_bounded conn_refused spend_limit"
        ),
        Cause.CONVERSATION_LOST: "resume_missing resume_while_orphan_runs",
        Cause.ERROR: (
            "error_bad_model error_context context_in_stream huge_prompt not_git_repo sandbox_failed"
        ),
        Cause.KILLED: "sigint_group sigterm_group sigkill_group",
        Cause.TIME_LIMIT: "stdin_open",
    },
}
CASES = [
    (cli, name, cause)
    for cli, causes in ENDINGS.items()
    for cause, names in causes.items()
    for name in names.split()
]


def ending(cli, output):
    adapter = ADAPTERS[cli]
    agent, activity = Agent(name=cli, kind=cli), activity_of(adapter, output)
    return ending_of(agent, adapter.reply(output), output, activity, stalled=False)


def at(iso):
    return datetime.fromisoformat(iso).timestamp()


@pytest.fixture
def zone(monkeypatch):
    def move(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    move("UTC0")
    yield move
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(("cli", "name", "cause"), CASES)
def test_a_recorded_call_is_classified(cli, name, cause):
    ended = ending(cli, recorded(cli, name))
    assert (ended.cause if ended else Cause.KILLED) is cause


def test_every_recording_is_classified():
    assert {(cli, name) for cli, name, _ in CASES} == {(cli, name) for cli in EXITS for name in EXITS[cli]}


@pytest.mark.parametrize(
    ("cli", "name", "words"),
    [
        ("claude", "error_billing", "Credit balance is too low"),
        ("claude", "no_credentials", "ANTHROPIC_API_KEY"),
        ("claude", "session_id_reused", "already in use"),
        ("gemini", "error_bad_key", "API key not valid"),
        ("gemini", "no_credentials", "you must specify the GEMINI_API_KEY"),
        ("gemini", "safety_block", "safety settings"),
        ("codex", "error_bad_model", "The model does not exist"),
        ("codex", "huge_prompt", "1048576"),
        ("codex", "sandbox_failed", "bwrap: Creating new namespace failed"),
    ],
)
def test_a_failure_names_its_cause(cli, name, words):
    assert words in ending(cli, recorded(cli, name)).detail


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("You have reached your specified workspace API usage limits.", Cause.USAGE_LIMIT),
        ("You're out of extra usage.", Cause.USAGE_LIMIT),
        ("Billing hard limit has been reached", Cause.USAGE_LIMIT),
        ("Please enable billing on your project.", Cause.UNAVAILABLE),
        ("We've updated our Consumer Terms and Privacy Policy.", Cause.UNAVAILABLE),
        ("max_tokens is above the limit for this model.", Cause.ERROR),
    ],
)
@pytest.mark.parametrize(
    ("cli", "name", "recorded_words"),
    [
        ("claude", "organization_disabled_oauth", "This organization has been disabled."),
        ("gemini", "unsupported_location", "User location is not supported for the API use."),
        ("codex", "spend_limit", "Your API project has reached its spend limit."),
    ],
)
def test_a_refusal_of_the_account_is_a_wait_whichever_cli_brings_it(cli, name, recorded_words, words, cause):
    stdout = stream(cli, name, "stdout").replace(recorded_words, words)
    assert ending(cli, recorded(cli, name, stdout=stdout)).cause is cause


def test_only_a_full_or_looping_conversation_is_given_up():
    forgotten = {
        (cli, name) for cli, name, _ in CASES if ADAPTERS[cli].reply(recorded(cli, name)).forget_conversation
    }
    assert forgotten == {
        *(("claude", name) for name in ("error_context", "huge_prompt")),
        *(("gemini", name) for name in ("error_context", "loop_detected")),
        *(("codex", name) for name in ("error_context", "context_in_stream")),
    }


def test_geminis_success_with_no_tokens_is_a_prompt_that_was_too_long():
    result = {"type": "result", "status": "success", "stats": {"input_tokens": 0, "output_tokens": 0}}
    reply = ADAPTERS["gemini"].reply(recorded("gemini", "success", stdout=json.dumps(result)))
    assert (reply.cause, reply.forget_conversation) == (Cause.ERROR, True)


@pytest.mark.parametrize("cli", ENDINGS)
def test_exit_0_without_the_final_event_is_an_error(cli):
    cut = stream(cli, "success", "stdout").rstrip()[:-20]
    assert ending(cli, recorded(cli, "success", stdout=cut)).cause is Cause.ERROR


@pytest.mark.parametrize("cli", ENDINGS)
def test_what_the_model_says_is_never_taken_for_a_failure(cli):
    said = "status 429: You hit your usage limit. API key not valid. No conversation found. Retry in 3h."
    stdout = stream(cli, "success", "stdout").replace("All done.", said)
    reply = ADAPTERS[cli].reply(recorded(cli, "success", stdout=stdout))
    assert (reply.cause, reply.text, reply.reset_at) == (Cause.FINISHED, said, None)


def test_f6_retries_on_stderr_and_then_success_are_success():
    traces = stream("gemini", "error_rate_limit", "stderr").partition("Attempt 4")[0]
    assert traces.count("exceeded your current quota") == 3
    assert ending("gemini", recorded("gemini", "success", stderr=traces)).cause is Cause.FINISHED


@pytest.mark.parametrize(("cli", "name"), [("claude", "capped_overloaded"), ("codex", "error_auth")])
def test_f6_retry_events_and_then_success_are_success(cli, name):
    lines = stream(cli, name, "stdout").splitlines(keepends=True)
    retries = [line for line in lines if "api_retry" in line or "Reconnecting" in line]
    assert retries
    stdout = "".join(retries * 3) + stream(cli, "success", "stdout")
    assert ending(cli, recorded(cli, "success", stdout=stdout)).cause is Cause.FINISHED


@pytest.mark.parametrize(("cli", "name"), [("claude", "capped_overloaded"), ("gemini", "error_rate_limit")])
def test_a_time_limit_spent_in_the_clis_own_retries_is_a_wait(cli, name):
    lines = stream(cli, name, "stdout").splitlines()
    before = [line for line in lines if json.loads(line)["type"] not in ("assistant", "result")]
    output = recorded(cli, name, stdout="\n".join(before))
    assert ending(cli, replace(output, exit=Exit("timeout"))).cause is Cause.USAGE_LIMIT


@pytest.mark.parametrize(
    ("cli", "name", "reset"),
    [
        pytest.param("claude", "usage_limit_oauth", 1798207044, id="epoch"),
        pytest.param("claude", "usage_limit_mid_run", 1798207274, id="epoch-after-work"),
        pytest.param("codex", "error_usage_limit", at("2026-12-25T13:58Z"), id="clock-time"),
        pytest.param("codex", "builtin_usage_limit_days", at("2026-12-28T20:02Z"), id="date"),
        pytest.param("gemini", "error_usage_limit", NOW + 10800, id="duration-on-stderr"),
        pytest.param("gemini", "error_rate_limit", NOW + 2, id="duration"),
        pytest.param("claude", "capped_overloaded", None, id="none-from-claude"),
        pytest.param("claude", "spend_limit", None, id="a-spend-limit-may-be-raised-sooner"),
        pytest.param("gemini", "capped_server", None, id="none-from-gemini"),
        pytest.param("codex", "error_rate_limit", None, id="none-from-codex"),
    ],
)
@pytest.mark.usefixtures("zone")
def test_f4_a_limit_gives_its_reset_time(cli, name, reset):
    assert ending(cli, recorded(cli, name)).reset_at == reset


def test_f4_a_clock_time_is_local(zone):
    zone("PST8")
    assert ending("codex", recorded("codex", "error_usage_limit")).reset_at == at("2026-12-25T13:58-08:00")


@pytest.mark.parametrize(
    ("text", "reset"),
    [
        ("Your quota will reset after 1h30m5s.", NOW + 5405),
        ("Please retry in 34.5s.", NOW + 34.5),
        ("Try again in 4 days 2 hours 1 minute.", NOW + 4 * 86400 + 7260),
        ("Try again at 12:05 PM.", at("2026-12-25T12:06Z")),
        ("Try again at Jan 1st, 2027 12:00 AM.", at("2027-01-01T00:01Z")),
        ("Try again at Feb 30th, 2027 1:00 PM.", None),
        ("Try again in 3 separate calls.", None),
        ("Please try again in 250ms.", None),
        ("Try again later.", None),
    ],
)
@pytest.mark.usefixtures("zone")
def test_f4_reset_times_in_words(text, reset):
    assert reset_time(text, NOW) == reset


@pytest.mark.parametrize(
    ("code", "stderr", "cause", "reset"),
    [
        (0, "retry-after: 90\n", Cause.FINISHED, None),
        (75, "Out of quota.\nretry-after: 90\n", Cause.USAGE_LIMIT, NOW + 90),
        (75, "retry-after: 90\nOut of quota.\n", Cause.USAGE_LIMIT, None),
        (75, "retry-after: soon\n", Cause.USAGE_LIMIT, None),
        (1, "retry-after: 90\n", Cause.ERROR, None),
    ],
)
def test_a_command_agent_speaks_by_its_exit_code(code, stderr, cause, reset):
    ended = ending("command", Output(lambda: ["Done."], "Done.", stderr, Exit("exited", code), NOW))
    assert (ended.cause, ended.reset_at) == (cause, reset)
