"""Runs a command with a proxy on loopback that renews claude's login, each token only once.

usage: token_service.py CERTIFICATE KEY COMMAND [ARG...]
"""

import json
import os
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CONTEXT = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
UNUSED_TOKENS = ["first"]


class Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self) -> None:
        self.send_response(200)
        self.end_headers()
        tunnel = CONTEXT.wrap_socket(self.connection, server_side=True)
        Handler(tunnel, self.client_address, self.server)

    def do_GET(self) -> None:
        self.answer(200, {})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not self.path.endswith("/oauth/token"):
            self.answer(200, {})
        elif b'"first"' in body and UNUSED_TOKENS:
            UNUSED_TOKENS.clear()
            tokens = {"access_token": "renewed", "refresh_token": "second"}
            self.answer(200, {**tokens, "expires_in": 28800, "scope": "user:inference"})
        else:
            print("a token was used twice", file=sys.stderr)
            self.answer(400, {"error": "invalid_grant"})

    def answer(self, status: int, body: dict[str, object]) -> None:
        text = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> int:
    certificate, key, *command = sys.argv[1:]
    CONTEXT.load_cert_chain(certificate, key)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    proxy = {
        "HTTPS_PROXY": f"http://127.0.0.1:{server.server_port}",
        "NO_PROXY": "127.0.0.1",
        "NODE_EXTRA_CA_CERTS": certificate,
    }
    return subprocess.run(command, env={**os.environ, **proxy}, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
