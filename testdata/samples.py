"""The peers that write.sh runs a release against: samples.py with stdio NAME, http, browse URL, or team."""
import json
import os
import re
import sys
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

SITE = "http://127.0.0.1:8765"
TEAM = "http://127.0.0.1:8766/mcp"
LARGE = 2**53 + 1  # a float cannot hold it


def lists_of(server):
    if server == "files":
        schema = {"type": "object", "maxProperties": LARGE}
        return {"tools": [{"name": "read", "description": "Reads <é>.", "inputSchema": schema}]}
    if server == "cloud":
        schema = {"type": "object", "properties": {"region": {"enum": [os.environ["REGION"]]}}}
        return {"tools": [{"name": "deploy", "inputSchema": schema}]}
    schema = {"type": "object", "properties": {"zone": {"type": "string", "x-mcp-header": "Zone"}}}
    return {
        "tools": [{"name": "read", "inputSchema": schema, "_meta": {"n": LARGE}}, {"title": "nameless"}],
        "prompts": [{"name": "review"}],
        "resources": [{"uri": "file:///a", "name": "a"}],
        "resourceTemplates": [{"uriTemplate": "file:///{path}", "name": "files"}],
    }


def answer(server, request):
    reply = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] == "initialize":
        reply["result"] = {
            "protocolVersion": "2025-11-25",
            "serverInfo": {"name": server, "version": "1"},
            "instructions": "Read first.",
            "capabilities": {"tools": {"listChanged": True}, "prompts": {}, "resources": {}},
        }
    elif request["method"].endswith("/list"):
        kind = request["method"].removesuffix("/list").replace("s/t", "T")
        reply["result"] = {kind: lists_of(server).get(kind, [])}
    elif request["method"] == "tools/call":
        reply["result"] = {"content": [{"type": "text", "text": "Read <é>."}], "structuredContent": {"n": LARGE}}
    else:
        reply["error"] = {"code": -32601, "message": "no such method"}
    return reply


class Site(BaseHTTPRequestHandler):
    """A server that is its own OAuth issuer, and wants the scope "write" for any call."""

    def send(self, status, body=None, headers=()):
        self.send_response(status)
        for header in [("Content-Type", "application/json"), *headers]:
            self.send_header(*header)
        self.end_headers()
        if body is not None:
            self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path.startswith("/.well-known/oauth-protected-resource"):
            self.send(200, {"resource": SITE + "/", "authorization_servers": [SITE]})
        elif url.path == "/.well-known/oauth-authorization-server":
            endpoints = dict(authorization="authorize", token="token", registration="register", revocation="revoke")
            metadata = {f"{name}_endpoint": f"{SITE}/{path}" for name, path in endpoints.items()}
            self.send(200, {"issuer": SITE, "code_challenge_methods_supported": ["S256"], **metadata})
        elif url.path == "/authorize":
            query = parse_qs(url.query)
            result = urlencode({"code": "sample-code", "state": query["state"][0]})
            self.send(302, headers=[("Location", f"{query['redirect_uri'][0]}?{result}")])
        else:
            self.send(405)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/register":
            client = {"client_id": "sample-client", "client_secret": "sample-secret"}
            self.send(201, {**client, "token_endpoint_auth_method": "client_secret_basic"})
        elif self.path == "/token":
            tokens = {"access_token": "sample-access-token", "refresh_token": "sample-refresh-token"}
            self.send(200, {**tokens, "token_type": "bearer", "expires_in": 2**31 - 1})
        elif "Authorization" not in self.headers:
            self.send(401, headers=[("WWW-Authenticate", 'Bearer scope="read"')])
        elif (request := json.loads(body))["method"] == "tools/call":
            self.send(403, headers=[("WWW-Authenticate", 'Bearer error="insufficient_scope", scope="write"')])
        elif "id" in request:
            self.send(200, answer("files", request))
        else:
            self.send(202)


class Person:
    """A client of the team's patchbay."""

    def __init__(self, name):
        self.headers = {
            "Authorization": f"Bearer sample-token-for-{name}-only",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        client = {"name": "sample-client", "version": "1"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self.request("tools/list")

    def request(self, method, **params):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
        with urllib.request.urlopen(urllib.request.Request(TEAM, body, self.headers)) as response:
            self.headers.setdefault("Mcp-Session-Id", response.headers["Mcp-Session-Id"])
            return response.read().decode()

    def call(self, tool, **arguments):
        return self.request("tools/call", name=tool, arguments=arguments)

    def get_login_code(self):
        link = re.search(TEAM + r"/login/[\w-]+", self.call("patchbay__login", server="wiki"))[0]
        return re.search(r"[A-Z2-7]{4}-[A-Z2-7]{4}", urllib.request.urlopen(link).read().decode())[0]


def use_as_team():
    ada, ben = Person("ada"), Person("ben")
    ada.call("patchbay__login", server="wiki", code=ada.get_login_code())
    ada.call("wiki__read")
    ada.call("notes__look", n=LARGE)
    ada.call("notes__look", deep=json.loads("[" * 101 + "]" * 101))  # which the history cuts
    ada.request("prompts/get", name="notes__review")
    ada.request("resources/read", uri="file:///a")
    ben.get_login_code()
    ben.call("patchbay__login", server="wiki", code="AAAA-AAAA")  # which leaves his login pending


if sys.argv[1] == "stdio":
    print(sys.argv[2], "is up <é>", file=sys.stderr, flush=True)
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps(answer(sys.argv[2], request)), flush=True)
elif sys.argv[1] == "http":
    ThreadingHTTPServer(("127.0.0.1", 8765), Site).serve_forever()
elif sys.argv[1] == "team":
    use_as_team()
else:
    urllib.request.urlopen(sys.argv[2])
