#!/usr/bin/env python3
"""Holds a client's messages to the published schema of the Agent Client Protocol, version 1.

    check_acp_messages.py SCHEMA.json MESSAGES.jsonl

Prints the name of each message's type. The first message that does not fit ends it with an error.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

import jsonschema
from scenario import Json


def typed_part(message: Json, types: Json) -> tuple[str, Json]:
    """The schema allows any body, for private methods. So the body is held to its own type."""
    if "error" in message:
        return "Error", message["error"]
    if "result" in message:
        return "RequestPermissionResponse", message["result"]
    (name,) = (
        name
        for name, definition in types.items()
        if definition.get("x-method") == message["method"] and not name.endswith("Response")
    )
    return name, message["params"]


def main() -> None:
    schema: Json = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    types: Json = schema["$defs"]
    for line in Path(sys.argv[2]).read_text(encoding="utf-8").splitlines():
        message: Json = json.loads(line)
        name, body = typed_part(message, types)
        jsonschema.Draft202012Validator(schema).validate(message)
        jsonschema.Draft202012Validator({"$defs": types, "$ref": f"#/$defs/{name}"}).validate(body)
        print(name)


if __name__ == "__main__":
    main()
