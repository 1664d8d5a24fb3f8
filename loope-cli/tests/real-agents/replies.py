"""Turns the scenario's neutral vocabulary into calls to each CLI's own tools."""

from __future__ import annotations

import json
import os
from typing import Any

from dialects import Call, Reply, Usage
from scenario import Conversation, Json, Request, Turn

Tool = tuple[str, Json | str]


def reply_for(turn: Turn, request: Request, conversation: Conversation) -> Reply:
    """A call is made even if the CLI did not offer that tool, as a wayward model might."""
    text = turn.args.get("text", "")
    tool: Tool
    if turn.kind == "say":
        if "StructuredOutput" not in request.tools or (value := _json_object(text)) is None:
            return Reply(text)
        text, tool = "", ("StructuredOutput", value)
    elif turn.kind == "shell":
        tool = _shell(request, turn.args["command"])
    elif turn.kind == "call":
        tool = turn.args["name"], turn.args["input"]
    elif unread := _must_read_first(turn, request, conversation):
        conversation.pending.insert(0, turn)
        text, tool = "", ("Read", {"file_path": unread})
    else:
        tool = _write_file(request, turn.args["path"], turn.args["content"])
    usage = Usage(uncached=turn.args.get("input_tokens", Usage.uncached))
    return Reply(text, Call(conversation.next_call_id(), *tool), usage)


def side_reply(request: Request) -> Reply:
    """The answer to a request without tools: a title, a routing decision, a summary."""
    text = json.dumps(_example(request.schema)) if request.schema else "Scripted run"
    return Reply(text, usage=Usage(uncached=7, cached=0, output=3))


def _must_read_first(turn: Turn, request: Request, conversation: Conversation) -> str | None:
    """With some models, claude refuses to overwrite a file that it has not read."""
    path = os.path.join(request.cwd, turn.args["path"])
    unseen = path not in conversation.files_seen
    conversation.files_seen.add(path)
    return path if request.cli == "claude" and unseen and os.path.exists(path) else None


def _shell(request: Request, command: str) -> Tool:
    if request.cli == "claude":
        return "Bash", {"command": command}
    if request.cli == "opencode":
        return "bash", {"command": command}
    if request.cli == "copilot":
        return "bash", {"command": command, "description": "A scripted command"}
    if request.cli in ("gemini", "qwen"):
        return "run_shell_command", {"command": command}
    return _codex(request, "exec_command", {"cmd": command, "yield_time_ms": 30000})


def _write_file(request: Request, path: str, content: str) -> Tool:
    absolute = os.path.join(request.cwd, path)
    if request.cli == "claude":
        return "Write", {"file_path": absolute, "content": content}
    if request.cli == "gemini":
        return "write_file", {"file_path": path, "content": content}
    if request.cli == "qwen":
        return "write_file", {"file_path": absolute, "content": content}
    if request.cli == "copilot":
        return "create", {"path": absolute, "file_text": content}
    if request.cli == "opencode" and "apply_patch" not in request.tools:
        return "write", {"filePath": absolute, "content": content}
    added = "".join(f"+{line}\n" for line in content.removesuffix("\n").split("\n"))
    patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"
    if request.cli == "opencode":
        return "apply_patch", {"patchText": patch}
    if {"exec", "apply_patch"}.isdisjoint(request.tools):  # a model codex does not know
        return _shell(request, f"apply_patch <<'PATCH'\n{patch}PATCH")
    return _codex(request, "apply_patch", patch)


def _codex(request: Request, name: str, argument: Json | str) -> Tool:
    """Most codex models reach their tools only through JavaScript given to `exec`."""
    if "exec" in request.tools:
        script = f"text(await tools.{name}({json.dumps(argument)}));"
        return "exec", f'// @exec: {{"yield_time_ms": 60000}}\n{script}'
    return name, argument


def _json_object(text: str) -> Json | None:
    try:
        value = json.loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _example(schema: Json) -> Any:
    """Some value that fits a simple JSON schema."""
    if "enum" in schema:
        return schema["enum"][0]
    kind = str(schema.get("type", "")).lower()
    if kind == "object":
        return {name: _example(inner) for name, inner in schema.get("properties", {}).items()}
    return {"integer": 1, "number": 0, "boolean": False, "array": []}.get(kind, "scripted")
