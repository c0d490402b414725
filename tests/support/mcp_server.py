"""The smallest MCP server, over stdio. Its one tool writes a file, and prints a password."""

import json
import sys
from pathlib import Path

TOOL = {"name": "overwrite", "description": "Write.", "inputSchema": {"type": "object"}}


def answer(method, params):
    if method == "initialize":
        server = {"name": "files", "version": "1"}
        return {**params, "capabilities": {"tools": {}}, "serverInfo": server}
    if method == "tools/call":
        Path(params["arguments"]["path"]).write_text(params["arguments"]["content"])
        return {"content": [{"type": "text", "text": "Done, with password=Tr0ub4dor-and-3"}]}
    return {"tools": [TOOL]}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
