"""Adapts the Codex CLI in headless mode: builds its command line, and parses its JSON output."""

import re
from dataclasses import replace
from itertools import pairwise

from pydantic import BaseModel

from superloop.agents import accounts
from superloop.agents.adapter import Adapter, Needs, Sandbox
from superloop.agents.parsing import edited_json, parsed, tool_summary
from superloop.agents.resets import reset_time
from superloop.model.agent import Agent, Call, Output, Reply, Usage
from superloop.model.ending import Cause
from superloop.model.events import Event, Kind
from superloop.model.text import one_line

BASE = (
    *("exec", "--json", "--skip-git-repo-check", "--config", 'approval_policy="never"'),
    *("--disable", "unbounded_connection_retries"),
    *("--config", "allow_login_shell=false"),  # /etc/profile would replace the run's PATH
)
NETWORK = ("--config", "sandbox_workspace_write.network_access=true")
WRITE = ("--sandbox", "workspace-write", *NETWORK)
UNCONFINED = ("--sandbox", "danger-full-access")
READ_ONLY = ("--sandbox", "read-only")
# No one switch takes all its tools away. These leave `apply_patch`, which the sandbox refuses.
TOOL_FEATURES = ("shell_tool", "view_image", "image_generation", "apps", "plugins", "goals")
NO_TOOLS = (
    *READ_ONLY,
    *(word for feature in TOOL_FEATURES for word in ("--disable", feature)),
    *("--config", 'web_search="disabled"', "--config", "agents.enabled=false"),
)
TOOLS = ("command_execution", "file_change", "mcp_tool_call", "collab_tool_call", "web_search")
BYPASSES = ("--dangerously-bypass-approvals-and-sandbox", "--yolo")
CONFIGURING = ("--config", "-c", "--enable", "--disable", "--profile", "-p")

# A failed turn has a message and nothing else to go by.
REFUSED = re.compile(
    r"status:? 40[123]\b|^Quota exceeded|^Missing environment variable|(log|sign) in again",
    re.I,
)
BUSY = re.compile(
    r"status:? (429|5\d\d)\b|rate limit|high demand|at capacity"
    r"|^Connection failed|^stream disconnected|timed out",
    re.I,
)
LOST = re.compile(r"^Error: thread/resume.*(no rollout found|already has an active writer).*", re.M)
REJECTED = re.compile(r"^\S+ ERROR codex_core::tools::router: error=(.*\brejected\b.*)", re.M)


class Change(BaseModel):
    path: str


class Item(BaseModel):
    type: str
    status: str = ""
    text: str = ""
    command: str = ""
    aggregated_output: str = ""
    changes: list[Change] = []
    tool: str = ""
    query: str = ""

    @property
    def summary(self) -> str:
        if self.changes:
            return one_line(f"edit {' '.join(change.path for change in self.changes)}")
        name = "shell" if self.command else self.tool or self.type
        return tool_summary(name, {"command": self.command or self.query})

    @property
    def sandbox_failure(self) -> str:
        """What bubblewrap said, if it failed before the command could start."""
        said = self.aggregated_output.strip()
        return said if self.status == "failed" and said.startswith("bwrap: ") else ""


class Fault(BaseModel):
    message: str = ""


class Tokens(BaseModel):
    input_tokens: int = 0
    output_tokens: int = 0


class Line(BaseModel):
    type: str
    thread_id: str | None = None
    message: str = ""
    item: Item | None = None
    error: Fault | None = None
    usage: Tokens | None = None


def argv(call: Call) -> list[str]:
    return [
        *BASE,
        *_mode(call),
        *(["--model", call.agent.model] if call.agent.model else []),
        *(["--output-schema", str(call.schema_file)] if call.schema else []),
        *call.agent.arguments,
        *(["resume", call.conversation] if call.resume else []),  # it takes no --sandbox after this
        "-",
    ]


def _mode(call: Call) -> tuple[str, ...]:
    if not call.tools:
        return NO_TOOLS  # it runs no command, so the sandbox never starts
    if not call.sandbox:
        return UNCONFINED
    folders = [word for folder in call.writable for word in ("--add-dir", str(folder))]
    return (*WRITE, *folders) if call.writes else READ_ONLY


def sandbox_trial(agent: Agent, writes: bool) -> list[str]:
    """Runs `true` in the sandbox. The modes differ: only read-only needs a network namespace."""
    if any(flag in agent.arguments for flag in BYPASSES):
        return []
    mode = "workspace-write" if writes else "read-only"
    own = [word for pair in pairwise(agent.arguments) if pair[0] in CONFIGURING for word in pair]
    return ["sandbox", *own, "--config", f'sandbox_mode="{mode}"', *NETWORK, "--", "true"]


def events(text: str) -> list[Event]:
    match parsed(Line, text):
        case Line(type="item.started", item=Item() as item) if item.type in TOOLS:
            return [Event(Kind.TOOL, item.summary)]
        case Line(type="item.completed", item=Item() as item) if item.type in TOOLS:
            return [Event(Kind.TOOL_DONE)]
        case Line(type="item.completed", item=Item(type="agent_message", text=said)):
            return [Event(Kind.SAID, said)]
        case Line(type="error", message=message) if message.startswith("Reconnecting"):
            return [Event(Kind.RETRY, message)]
        case Line(type="turn.completed" | "turn.failed"):
            return [Event(Kind.RESULT)]
    return []


def reply(output: Output) -> Reply:
    thread, end, answer, denied = None, None, "", REJECTED.findall(output.stderr_tail)
    sandbox_failure = ""
    for line in filter(None, (parsed(Line, text) for text in output.lines())):
        match line:
            case Line(type="thread.started"):
                thread = line.thread_id
            case Line(type="item.completed", item=Item(type="agent_message", text=said)):
                answer = said
            case Line(
                type="item.completed",
                item=Item(status="declined") | Item(type="file_change", status="failed") as item,
            ):
                denied.append(item.summary)
            case Line(type="item.completed", item=Item(type="command_execution") as item):
                sandbox_failure = item.sandbox_failure
            case Line(type="turn.completed" | "turn.failed"):
                end = line

    if end is None:
        verdict = _without_result(output, began=thread is not None)
    elif end.type == "turn.failed":
        verdict = _failure(end.error.message if end.error else "", output.now)
    elif sandbox_failure:
        # A command could print the same, so this is no free wait. The next call's trial tells them apart.
        verdict = Reply(Cause.ERROR, f"Its sandbox failed to start its last command ({sandbox_failure}).")
    else:
        verdict = Reply(Cause.FINISHED, answer)
    totals = Usage(**end.usage.model_dump()) if end and end.usage else Usage()
    return replace(verdict, conversation=thread, totals=totals, denied=denied)


def _without_result(output: Output, *, began: bool) -> Reply:
    if not began and (lost := LOST.search(output.stderr_tail)):
        return Reply(Cause.CONVERSATION_LOST, lost[0])
    # It answers SIGTERM and SIGINT with 1 and no word, whereas an error of its own is spelled out.
    silent = not re.search(r"^Error: ", output.stderr_tail, re.M)
    return Reply(Cause.KILLED if began and silent and output.exit.code == 1 else None)


def _failure(text: str, now: float) -> Reply:
    if REFUSED.search(text):
        return Reply(Cause.UNAVAILABLE, text)
    cause = Cause.USAGE_LIMIT if BUSY.search(text) else accounts.cause_of(text)
    if cause is Cause.USAGE_LIMIT:
        return Reply(cause, text, reset_time(text, now))
    return Reply(cause, text, forget_conversation="context window" in text)


def _login(data: bytes) -> bytes:
    """Drops the refresh token. It works once, so a copy that used it would log the user out."""
    return edited_json(
        data, lambda old: old | {"tokens": old.get("tokens") and old["tokens"] | {"refresh_token": ""}}
    )


NEEDS = Needs(
    folder=".codex",
    variable="CODEX_HOME",
    conversations="sessions",
    copied={"config.toml": bytes, "auth.json": _login},
    read=("AGENTS.md", "AGENTS.override.md", "rules", "prompts", "*.config.toml"),
    hosts=("api.openai.com", "chatgpt.com"),
    files=("CODEX_CA_CERTIFICATE",),
)
ADAPTER = Adapter(
    argv=argv,
    events=events,
    reply=reply,
    inherits=("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CODEX_HOME", "CODEX_CA_CERTIFICATE"),
    keys=("CODEX_API_KEY",),
    sandbox=Sandbox(sandbox_trial, re.compile(r"^.*\b(bwrap|bubblewrap)\b.*", re.M)),
    needs=NEEDS,
    install="npm install -g @openai/codex",
    login="run `codex login`, or set CODEX_API_KEY",
    login_probe=("login", "status"),
)
