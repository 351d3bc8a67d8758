"""Shell that prints what Claude Code would, for a scripted stand-in."""

from tests.harness.script import say


def text(words):
    return say({"type": "assistant", "message": {"content": [{"type": "text", "text": words}]}})


def tool(command):
    block = {"type": "tool_use", "name": "Bash", "input": {"command": command}}
    return say({"type": "assistant", "message": {"content": [block]}})


def tool_done():
    return say({"type": "user", "message": {"content": [{"type": "tool_result"}]}})


def result(words="Done.", **fields):
    return say({"type": "result", "subtype": "success", "is_error": False, "result": words, **fields})


def failure(words, **fields):
    return result(words, is_error=True, **fields) + "; exit 1"
