"""An MCP server whose tools do ordinary things that a sandbox can get in the way of."""

import http.server
import json
import pathlib
import sys
import threading
import urllib.request


def read(path):
    return pathlib.Path(path).read_text()


def fetch_from_self():
    site = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=site.handle_request, daemon=True).start()
    return urllib.request.urlopen(f"http://127.0.0.1:{site.server_port}/").reason


TOOLS = {tool.__name__: tool for tool in (read, fetch_from_self)}


def call(name, arguments):
    try:
        return TOOLS[name](**arguments)
    except Exception as error:
        return repr(error)


def answer(method, params):
    match method:
        case "initialize":
            info = {"name": "errands", "version": "1"}
            return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}}
        case "tools/list":
            return {"result": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}}
        case "tools/call":
            return {"result": {"content": [{"type": "text", "text": call(params["name"], params["arguments"])}]}}
    return {"error": {"code": -32601, "message": "no such method"}}


def main():
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
