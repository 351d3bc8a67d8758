"""Adapts the Gemini CLI in headless mode: builds its command line, and parses its JSON output."""

import re
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from superloop.agents import accounts
from superloop.agents.adapter import Adapter, Needs
from superloop.agents.parsing import parsed, tool_summary
from superloop.agents.resets import reset_time
from superloop.model.agent import Call, Output, Reply, Usage
from superloop.model.ending import Cause
from superloop.model.events import Event, Kind

WRITE = ("--approval-mode", "yolo")
POLICY = ("--approval-mode", "default", "--policy")
READ_ONLY = (*POLICY, str(Path(__file__).with_name("gemini-read-only.toml")))
NO_TOOLS = (*POLICY, str(Path(__file__).with_name("gemini-no-tools.toml")))
WRITING_TOOLS = ("write_file", "replace", "run_shell_command")
ESCAPED = "\n\nEvery at sign above has had one backslash put before it. Read it, and write it, without.\n"

# After an API error it exits with the HTTP status, of which one byte is left.
BUSY = {status % 256 for status in (429, 500, 502, 503, 504)}
REFUSED = {status % 256 for status in (401, 402, 403)}
NO_LOGIN, BAD_INPUT, BAD_SETTINGS, UNTRUSTED = 41, 42, 52, 55
INTERRUPTED = (130, 143)
CHATTER = re.compile(r"\s|[}\]]|YOLO mode|Ripgrep is not|Warning: (256-color|True color|Basic terminal)")


class Fault(BaseModel):
    type: str = ""
    message: str = ""


class Stats(BaseModel):
    input_tokens: int = 0
    output_tokens: int = 0


class Line(BaseModel):
    type: str
    role: str = ""
    content: str = ""
    message: str = ""
    tool_id: str = ""
    tool_name: str = ""
    parameters: dict[str, object] = {}
    status: str = ""
    error: Fault | None = None
    stats: Stats | None = None


def argv(call: Call) -> list[str]:
    # Its shell may write anywhere, so `call.writable` needs no flag. The schema is in the prompt.
    with_tools = WRITE if call.writes else READ_ONLY
    return [
        *("--output-format", "stream-json", "--skip-trust"),
        *(with_tools if call.tools else NO_TOOLS),
        *("--resume" if call.resume else "--session-id", call.conversation),
        *(["--model", call.agent.model] if call.agent.model else []),
        *call.agent.arguments,
    ]


def prompt(text: str) -> str:
    """Escapes `@`, or the CLI would replace `@word` with the path of any file so named, and attach it."""
    return text.replace("@", "\\@") + ESCAPED if "@" in text else text


def events(text: str) -> list[Event]:
    match parsed(Line, text):
        case Line(type="message", role="assistant", content=said):
            return [Event(Kind.SAID, said, is_piece=True)]
        case Line(type="error", message=said):
            return [Event(Kind.SAID, said)]
        case Line(type="tool_use", tool_name=name, parameters=parameters):
            return [Event(Kind.TOOL, tool_summary(name, parameters))]
        case Line(type="tool_result"):
            return [Event(Kind.TOOL_DONE)]
        case Line(type="result"):
            return [Event(Kind.RESULT)]
    return []


def remarks(text: str) -> list[Event]:
    if re.match(r"Attempt \d+ failed", text):
        return [Event(Kind.RETRY, f"Retrying the API ({text.partition('. ')[0].strip()})")]
    return [] if CHATTER.match(text) else [Event(Kind.SAID, text)]


def reply(output: Output) -> Reply:
    result, notice = None, ""
    answer: list[str] = []
    denied: list[str] = []
    running: dict[str, Line] = {}
    for line in filter(None, (parsed(Line, text) for text in output.lines())):
        match line:
            case Line(type="message", role="assistant"):
                answer.append(line.content)
            case Line(type="tool_use"):
                running[line.tool_id], answer = line, []
            case Line(type="tool_result"):
                if (use := running.pop(line.tool_id, None)) and _is_denial(use, line.error):
                    denied.append(tool_summary(use.tool_name, use.parameters))
            case Line(type="error"):
                notice = line.message
            case Line(type="result"):
                result = line
    if result is None:
        return _without_result(output)
    usage = Usage(**result.stats.model_dump()) if result.stats else Usage()
    return replace(_verdict(result, "".join(answer), notice, output), usage=usage, denied=denied)


def _is_denial(use: Line, fault: Fault | None) -> bool:
    # A tool that a policy denies outright is never registered, but neither is one that the model made up.
    kind = fault.type if fault else ""
    return kind == "policy_violation" or (kind == "tool_not_registered" and use.tool_name in WRITING_TOOLS)


def _without_result(output: Output) -> Reply:
    said = [event.text for line in output.stderr_tail.splitlines() for event in remarks(line)]
    if output.exit.code in (NO_LOGIN, BAD_SETTINGS, UNTRUSTED):
        return Reply(Cause.UNAVAILABLE, " ".join(said))
    if output.exit.code == BAD_INPUT and any(line.startswith("Error resuming session") for line in said):
        return Reply(Cause.CONVERSATION_LOST, " ".join(said))
    return Reply(Cause.KILLED if output.exit.code in INTERRUPTED else None)


def _verdict(result: Line, answer: str, notice: str, output: Output) -> Reply:
    if result.status != "success":
        return _failure(result.error.message if result.error else notice, output)
    if notice.startswith("Loop detected"):
        return Reply(Cause.ERROR, notice, forget_conversation=True)
    if not answer and result.stats == Stats():
        text = notice or "It sent nothing to the model: the prompt does not fit the context window."
        return Reply(Cause.ERROR, text, forget_conversation=True)
    return Reply(Cause.FINISHED, answer)


def _failure(text: str, output: Output) -> Reply:
    code = output.exit.code
    if code in INTERRUPTED:
        return Reply(Cause.KILLED, text)
    if code in (*REFUSED, NO_LOGIN) or re.search(r"API key (not valid|expired)", text):
        return Reply(Cause.UNAVAILABLE, text)
    if code in BUSY or re.search(r"fetch failed|(exhausted|exceeded) your \w+ quota", text):
        # A daily quota's delay is only in the last error's trace.
        _, found, trace = output.stderr_tail.rpartition("Error when talking to Gemini API")
        return Reply(Cause.USAGE_LIMIT, text, reset_time(f"{text}\n{trace if found else ''}", output.now))
    is_full = "exceeds the maximum number of tokens" in text
    return Reply(accounts.cause_of(text), text, forget_conversation=is_full)


NEEDS = Needs(
    folder=".gemini",
    variable="GEMINI_CLI_HOME",
    variable_names_home=True,
    conversations="tmp",
    copied=dict.fromkeys(
        ("settings.json", ".env", "oauth_creds.json", "google_accounts.json", "gemini-credentials.json"),
        bytes,
    ),
    read=("GEMINI.md", "commands", "skills", "agents", "extensions", "policies"),
    hosts=("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"),
    cloud_hosts={
        "GOOGLE_GENAI_USE_VERTEXAI": ("aiplatform.googleapis.com",),
        "GOOGLE_CLOUD_LOCATION": ("{}-aiplatform.googleapis.com",),
    },
    files=("GOOGLE_APPLICATION_CREDENTIALS", "GEMINI_CLI_SYSTEM_*"),
)
ADAPTER = Adapter(
    argv=argv,
    events=events,
    reply=reply,
    prompt=prompt,
    remarks=remarks,
    inherits=(
        *("GEMINI_API_KEY", "GEMINI_MODEL", "GEMINI_CLI_HOME", "GEMINI_CLI_SYSTEM_*", "GEMINI_TELEMETRY_*"),
        *("GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GOOGLE_GENAI_*"),
        "GOOGLE_*_BASE_URL",
    ),
    keys=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    clouds={"GOOGLE_GENAI_USE_VERTEXAI": ("GOOGLE_EXTERNAL_ACCOUNT_*", "CLOUDSDK_*", "GCE_METADATA_*")},
    # Otherwise it starts a second copy of itself, only to raise Node's memory limit.
    sets={"GEMINI_CLI_NO_RELAUNCH": "true"},
    needs=NEEDS,
    install="npm install -g @google/gemini-cli",
    login="run `gemini` and log in, or set GEMINI_API_KEY",
)
