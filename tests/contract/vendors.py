"""A turn in each vendor's wire format. The errors imitate theirs; none is a recording."""

import json
import time
from dataclasses import dataclass, field
from uuid import uuid4

from tests.contract.turns import CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, Answer, Say, Shell, Tool, Write


@dataclass(frozen=True)
class Refusal:
    status: int
    error: dict
    headers: dict = field(default_factory=dict)


class Anthropic:
    cli, paths = "claude", ("/messages",)

    def stream(self, turn):
        match turn:
            case Shell(command):
                return self.stream(Tool("Bash", {"command": command}))
            case Write(path, text):
                return self.stream(Tool("Write", {"file_path": path, "content": text}))
            case Answer(value):
                return self.stream(Tool("StructuredOutput", value))
            case Say(text):
                block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
            case Tool(name, arguments):
                block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": name, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        read = {"input_tokens": INPUT_TOKENS - CACHED_TOKENS, "cache_read_input_tokens": CACHED_TOKENS}
        message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "content": []}
        stop = {"stop_reason": "end_turn" if isinstance(turn, Say) else "tool_use"}
        return [
            {"type": "message_start", "message": message | {"model": "claude-sonnet-4-5", "usage": read}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}},
            {"type": "message_stop"},
        ]

    def refusal(self, turn):
        if turn.why == "bad_key":
            return Refusal(401, {"type": "authentication_error", "message": "invalid x-api-key"})
        error = {"type": "rate_limit_error", "message": "Too many requests."}
        reset = int(time.time()) + turn.seconds
        window = {"status": "rejected", "reset": reset, "representative-claim": "five_hour"}
        window |= {"5h-status": "rejected", "5h-reset": reset, "5h-utilization": 1}
        return Refusal(429, error, {f"anthropic-ratelimit-unified-{key}": window[key] for key in window})


class Google:
    cli, paths = "gemini", (":generateContent", ":streamGenerateContent")

    def stream(self, turn):
        match turn:
            case Shell(command):
                return self.stream(Tool("run_shell_command", {"command": command}))
            case Write(path, text):
                return self.stream(Tool("write_file", {"file_path": path, "content": text}))
            case Answer(value):
                part = {"text": f"Here it is:\n```json\n{json.dumps(value)}\n```"}
            case Say(text):
                part = {"text": text}
            case Tool(name, arguments):
                part = {"functionCall": {"name": name, "args": arguments}}
        usage = {
            "promptTokenCount": INPUT_TOKENS,
            "cachedContentTokenCount": CACHED_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return [{"candidates": [candidate], "usageMetadata": usage}]

    def refusal(self, turn):
        if turn.why == "bad_key":
            return Refusal(400, {"code": 400, "status": "INVALID_ARGUMENT", "message": "API key not valid."})
        quota = "GenerateRequestsPerDayPerProjectPerModel"
        details = [
            {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{turn.seconds}s"},
        ]
        message = f"You exceeded your current quota. Please retry in {turn.seconds}s."
        error = {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message, "details": details}
        return Refusal(429, error)


class OpenAI:
    cli, paths = "codex", ("/responses",)

    def stream(self, turn):
        match turn:
            case Shell(command):
                return self.stream(Tool("exec_command", {"cmd": command}))
            case Answer(value):
                return self.stream(Say(json.dumps(value)))
            case Write(path, text):
                lines = [f"*** Add File: {path}", *(f"+{line}" for line in text.splitlines())]
                return self.stream(
                    Tool("apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch"]))
                )
            case Say(text):
                content = [{"type": "output_text", "text": text}]
                item = {"type": "message", "role": "assistant", "content": content}
            case Tool(name, arguments):
                # Its default model calls every tool from JavaScript.
                code = f"text(await tools.{name}({json.dumps(arguments)}))"
                item = {"type": "custom_tool_call", "name": "exec", "input": code}
        usage = {
            "input_tokens": INPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        response = {"id": f"resp_{uuid4().hex}"}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item | {"call_id": f"call_{uuid4().hex}"}},
            {"type": "response.completed", "response": response | {"usage": usage}},
        ]

    def refusal(self, turn):
        if turn.why == "bad_key":
            return Refusal(401, {"code": "invalid_api_key", "message": "Incorrect API key provided."})
        reset = int(time.time()) + turn.seconds
        return Refusal(429, {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset})


VENDORS = (Anthropic(), Google(), OpenAI())
