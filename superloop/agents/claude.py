"""Adapts Claude Code in headless mode: builds its command line, and parses its JSON output."""

import json
from typing import Any

from pydantic import BaseModel

from superloop.agents import accounts
from superloop.agents.adapter import Adapter, Needs
from superloop.agents.parsing import edited_json, parsed, tool_summary
from superloop.model.agent import Call, Output, Reply, Usage, Window
from superloop.model.ending import Cause
from superloop.model.events import Event, Kind

WRITE = ("--permission-mode", "acceptEdits", "--allowedTools", "Bash")
# A project's own settings could add hooks, which write whatever the permission mode.
RESTRICTED = ("--permission-mode", "dontAsk", "--strict-mcp-config", "--setting-sources", "user")
READ_ONLY = (*RESTRICTED, "--tools", "Read,Grep,Glob")
NO_TOOLS = (*RESTRICTED, "--tools", "")
REFUSED = ("authentication_failed", "cloud_credential_error", "oauth_org_not_allowed", "billing_error")

AWS = ("AWS_*",)
GOOGLE = (
    *("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GOOGLE_EXTERNAL_ACCOUNT_*", "GCLOUD_PROJECT"),
    *("CLOUDSDK_*", "GCE_METADATA_*", "CLOUD_ML_REGION", "VERTEX_REGION_*"),
)
AZURE = ("AZURE_*", "IDENTITY_ENDPOINT", "IDENTITY_HEADER", "MSI_ENDPOINT", "MSI_SECRET")
CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": AWS,
    "CLAUDE_CODE_USE_MANTLE": AWS,
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": AWS,
    "CLAUDE_CODE_USE_VERTEX": GOOGLE,
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": GOOGLE,
    "CLAUDE_CODE_USE_FOUNDRY": AZURE,
}


class Block(BaseModel):
    type: str
    text: str = ""
    name: str = ""
    input: dict[str, object] = {}


class Body(BaseModel):
    content: list[Block] | str = []


class Tokens(BaseModel):
    input_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    output_tokens: int = 0


class Denial(BaseModel):
    tool_name: str
    tool_input: dict[str, object] = {}


class Period(BaseModel):
    utilization: float | None = None
    resetsAt: float | None = None


class RateLimit(BaseModel):
    status: str = ""
    resetsAt: float | None = None
    unifiedWindows: dict[str, Period] = {}

    @property
    def windows(self) -> dict[str, Window]:
        return {
            name: Window(name, period.utilization, period.resetsAt)
            for name, period in self.unifiedWindows.items()
            if period.utilization is not None and period.resetsAt is not None
        }


class Line(BaseModel):
    type: str
    subtype: str = ""
    message: Body | str = ""
    error: Any = None
    rate_limit_info: RateLimit | None = None

    is_error: bool = False
    result: str | None = None
    errors: list[str] = []
    structured_output: Any = None
    api_error: str | None = None
    api_error_status: int | None = None
    terminal_reason: str | None = None
    permission_denials: list[Denial] = []
    usage: Tokens | None = None
    total_cost_usd: float | None = None


def argv(call: Call) -> list[str]:
    return [
        *("-p", "--output-format", "stream-json", "--verbose"),
        *_mode(call),
        *("--resume" if call.resume else "--session-id", call.conversation),
        *(["--model", call.agent.model] if call.agent.model else []),
        *(["--json-schema", call.schema] if call.schema else []),
        *(["--max-budget-usd", f"{max(call.budget, 0.0001):.4f}"] if call.budget else []),
        *call.agent.arguments,
    ]


def _mode(call: Call) -> tuple[str, ...]:
    if not call.tools:
        return NO_TOOLS
    folders = [word for folder in call.writable for word in ("--add-dir", str(folder))]
    return (*WRITE, *folders) if call.writes else READ_ONLY


def events(text: str) -> list[Event]:
    match parsed(Line, text):
        case Line(type="result"):
            return [Event(Kind.RESULT)]
        case Line(type="system", subtype="api_retry", error=error):
            return [Event(Kind.RETRY, f"Retrying the API ({error})")]
        case Line(type="assistant" | "user" as speaker, message=Body(content=list(blocks))):
            return [event for block in blocks if (event := _event(speaker, block))]
    return []


def _event(speaker: str, block: Block) -> Event | None:
    match speaker, block.type:
        case "assistant", "text":
            return Event(Kind.SAID, block.text)
        case "assistant", "tool_use":
            return Event(Kind.TOOL, tool_summary(block.name, block.input))
        case "user", "tool_result":
            return Event(Kind.TOOL_DONE)
    return None


def reply(output: Output) -> Reply:
    result, error, limit = None, None, RateLimit()
    windows: dict[str, Window] = {}
    for line in filter(None, (parsed(Line, text) for text in output.lines())):
        if line.type == "result":
            result = line
        elif line.type == "assistant":
            error = line.error
        elif line.rate_limit_info:
            limit = line.rate_limit_info
            windows |= limit.windows
    if result is None:
        # It answers SIGTERM with 143 and no result.
        return Reply(Cause.KILLED if output.exit.code == 143 else None, windows=[*windows.values()])

    tokens = result.usage or Tokens()
    read = tokens.input_tokens + tokens.cache_read_input_tokens + tokens.cache_creation_input_tokens
    if result.is_error:
        text = " ".join(result.errors) or result.result or result.subtype
    else:
        text = json.dumps(result.structured_output) if result.structured_output else result.result or ""
    return Reply(
        _cause(result, error),
        text,
        reset_at=limit.resetsAt if limit.status == "rejected" else None,
        usage=Usage(input_tokens=read, output_tokens=tokens.output_tokens) if result.usage else Usage(),
        totals=Usage(cost_usd=result.total_cost_usd),
        denied=[tool_summary(denial.tool_name, denial.tool_input) for denial in result.permission_denials],
        windows=[*windows.values()],
        forget_conversation="prompt_too_long" in (result.api_error, result.terminal_reason),
    )


def _cause(result: Line, error: object) -> Cause:
    """Tells how a call ended from the CLI's own error fields, never from what the model or a tool wrote."""
    status = result.api_error_status or 0
    if not result.is_error:
        return Cause.FINISHED
    if (result.terminal_reason or "").startswith("aborted"):
        return Cause.KILLED
    if error in REFUSED or status in (401, 402, 403):
        return Cause.UNAVAILABLE
    if error in ("rate_limit", "server_error") or status == 429 or status >= 500:
        return Cause.USAGE_LIMIT
    if any(text.startswith("No conversation found") for text in result.errors):
        return Cause.CONVERSATION_LOST
    return accounts.cause_of(result.result or "") if status else Cause.ERROR


def _login(data: bytes) -> bytes:
    """Drops the refresh token. It works once, so a copy that used it would log the user out."""
    return edited_json(data, lambda old: {"claudeAiOauth": old["claudeAiOauth"] | {"refreshToken": None}})


def _account(data: bytes) -> bytes:
    """Keeps only the account's keys. The rest is about the user's other projects and their MCP servers."""
    keys = ("primaryApiKey", "oauthAccount", "customApiKeyResponses", "hasCompletedOnboarding", "userID")
    return edited_json(data, lambda old: {key: old[key] for key in keys if key in old})


NEEDS = Needs(
    folder=".claude",
    variable="CLAUDE_CONFIG_DIR",
    conversations="projects",
    copied={
        "settings.json": bytes,
        ".credentials.json": _login,
        "../.claude.json": _account,
        ".claude.json": _account,
    },
    read=("CLAUDE.md", "rules", "skills", "agents", "commands", "hooks", "plugins", "output-styles"),
    hosts=("api.anthropic.com",),
    cloud_hosts={
        "AWS_REGION": (
            "bedrock-runtime.{}.amazonaws.com",
            "bedrock.{}.amazonaws.com",
            "sts.{}.amazonaws.com",
        ),
        "CLOUD_ML_REGION": (
            "{}-aiplatform.googleapis.com",
            "aiplatform.googleapis.com",
            "oauth2.googleapis.com",
        ),
        "ANTHROPIC_FOUNDRY_RESOURCE": ("{}.services.ai.azure.com",),
    },
    files=("GOOGLE_APPLICATION_CREDENTIALS", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY"),
)
ADAPTER = Adapter(
    argv=argv,
    events=events,
    reply=reply,
    inherits=(
        *("ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR", "API_TIMEOUT_MS", "DISABLE_*"),
        *("CLAUDE_CODE_USE_*", "CLAUDE_CODE_MAX_*", "CLAUDE_CODE_DISABLE_*"),
        *("CLAUDE_CODE_SKIP_*_AUTH", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY*"),
    ),
    keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    clouds=CLOUDS,
    reports_cost=True,
    needs=NEEDS,
    sets={
        # A background task would keep it alive after its result.
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
        # An `@path` in a diff or in a check's output would attach that file.
        "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",
    },
    install="npm install -g @anthropic-ai/claude-code",
    login="run `claude` and log in, or set ANTHROPIC_API_KEY",
    login_probe=("auth", "status"),
)
