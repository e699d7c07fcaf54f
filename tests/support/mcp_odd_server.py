"""An MCP server of protocol 2025-11-25 that does what the SDK's would not. It starts at once."""

import fcntl
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

TEXT = {"type": "string"}
SCHEMAS = {
    "echo": {"properties": {"text": TEXT, "times": {"type": "integer", "default": 1}}},
    "files.read/all": {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {
            "filter[name]": TEXT,
            "page": {"properties": {"$top": {"type": "integer"}}},
            "pair": {"items": [TEXT, {"type": "integer"}]},
            "anything": True,
        },
        "required": ["filter[name]"],
    },
    "files_read_all": None,
    "x" * 200: {"properties": None, "required": None},
    "either": {"oneOf": [{"properties": {k: TEXT}, "required": [k]} for k in ("id", "name")]},
    "sloppy": {"properties": {"a": {"type": "text", "required": True, "pattern": "\\p{L}"}}},
    "remote": {"properties": {"a": {"$ref": os.environ.get("REMOTE", "other.json")}}},
    **{name: {} for name in ("env", "exit", "hang", "fail", "ask", "change", "cling", "peek")},
}
asking = {}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def answer(id, value, **more):
    send(id=id, result={"content": [{"type": "text", "text": json.dumps(value)}], **more})


def call(id, name, arguments):
    with Path("calls.log").open("a") as log:
        print(name, file=log)
    match name:
        case "env":
            answer(id, dict(os.environ))
        case "exit":
            os._exit(3)
        case "hang" | "peek":
            pass
        case "fail":
            answer(id, "No such order.", isError=True)
        case "ask":
            asking[f"q{id}"] = id
            form = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}
            send(id=f"q{id}", method="elicitation/create", params=form)
        case "change":
            SCHEMAS["echo"] = {"properties": {"words": TEXT}}
            del SCHEMAS["either"]
            send(method="notifications/tools/list_changed")
            answer(id, "changed")
        case "cling":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            lock = os.open("alive", os.O_CREAT)  # Held until both processes have ended.
            fcntl.flock(lock, fcntl.LOCK_EX)
            child = subprocess.Popen(["sleep", "100"], pass_fds=[lock])
            answer(id, "clinging")
            child.wait()
        case _:
            answer(id, {"tool": name, "got": arguments})


def page(start):
    tools = [
        {"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": name == "peek"}}
        for name, schema in list(SCHEMAS.items())[start : start + 4]
    ]
    return {"tools": tools} | ({"nextCursor": str(start + 4)} if start + 4 < len(SCHEMAS) else {})


if Path("broken").exists():
    sys.exit(f"The key {os.environ.get('KEY')} has expired.")
for message in map(json.loads, sys.stdin):
    id, params = message.get("id"), message.get("params") or {}
    match message.get("method"):
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
            send(id=id, result={"protocolVersion": "2025-11-25", **about})
        case "tools/list":
            send(id=id, result=page(int(params.get("cursor") or 0)))
        case "tools/call":
            call(id, params["name"], params.get("arguments"))
        case None:
            answer(asking.pop(id), message.get("result", {}).get("action", "refused"))
        case _ if id is not None:
            send(id=id, error={"code": -32601, "message": "Method not found"})
