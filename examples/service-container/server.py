"""Routes support tickets, over HTTP. Rules stand in for a model. It takes evalkit's request as it comes."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TEAMS = {"billing": ("invoice", "charged", "refund"), "accounts": ("password", "log in")}


class Agent(BaseHTTPRequestHandler):
    def do_POST(self):
        ticket = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"].lower()
        team = next((team for team, words in TEAMS.items() if any(word in ticket for word in words)), "general")
        body = json.dumps({"output": {"team": team}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer((os.environ.get("BIND", "127.0.0.1"), int(os.environ.get("PORT", 8000))), Agent)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
