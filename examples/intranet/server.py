"""A small handbook behind a login, for crawl.yaml. Every path gives the same empty page, which site/app.js fills."""

import argparse
import json
import os
import secrets
import sys
from http import HTTPStatus
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SITE = Path(__file__).parent / "site"
PAGES = json.loads((SITE / "pages.json").read_text(encoding="utf-8"))
# A session ends after so many pages, so that the crawl has to log in again.
SESSION_PAGES = 4

pages_left: dict[str, int] = {}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        cookie = SimpleCookie(self.headers.get("Cookie", "")).get("session")
        session = cookie.value if cookie else ""
        if self.path == "/robots.txt":
            self.reply(HTTPStatus.OK, "text/plain", b"User-agent: *\nAllow: /\n")
        elif self.path == "/app.js":
            self.reply(HTTPStatus.OK, "text/javascript", (SITE / "app.js").read_bytes())
        elif self.path.startswith("/api/pages/"):
            self.reply_page(session, self.path.removeprefix("/api/pages"))
        else:
            if self.path == "/logout":
                pages_left.pop(session, None)
            self.reply(HTTPStatus.OK, "text/html; charset=utf-8", (SITE / "index.html").read_bytes())

    def do_POST(self) -> None:
        form = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/api/session" or form != {"user": "bot", "password": os.environ["HANDBOOK_PASSWORD"]}:
            self.reply(HTTPStatus.UNAUTHORIZED)
            return
        session = secrets.token_hex(16)
        pages_left[session] = SESSION_PAGES
        self.reply(HTTPStatus.OK, cookie=f"session={session}; Path=/; HttpOnly")

    def reply_page(self, session: str, path: str) -> None:
        if pages_left.get(session, 0) <= 0:
            self.reply(HTTPStatus.UNAUTHORIZED)
        elif path not in PAGES:
            self.reply(HTTPStatus.NOT_FOUND)
        else:
            pages_left[session] -= 1
            self.reply(HTTPStatus.OK, body=json.dumps(PAGES[path]).encode())

    def reply(self, status: int, content_type: str = "application/json", body: bytes = b"{}", cookie: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        if cookie:
            self.send_header("Set-Cookie", cookie)
        self.end_headers()
        self.wfile.write(body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    port = parser.parse_args().port
    if not os.environ.get("HANDBOOK_PASSWORD"):
        sys.exit("set HANDBOOK_PASSWORD to the password that the user bot is to have")
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
