"""A real HTTP server for archives, with ranges, Basic authentication and scripted faults."""

from __future__ import annotations

import base64
import hashlib
import threading
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

TOKEN_ID, TOKEN_SECRET = "test-token-id", "test-token-secret"
TOKEN = {"MATTERPORT_TOKEN_ID": TOKEN_ID, "MATTERPORT_TOKEN_SECRET": TOKEN_SECRET}
AUTHORIZATION = "Basic " + base64.b64encode(f"{TOKEN_ID}:{TOKEN_SECRET}".encode()).decode()
UNAUTHORIZED = b'{"code":"request.unauthorized","message":"Unauthorized"}'
LICENSED_PATH = "/resources/habitat/"


class AgentRequest(NamedTuple):
    name: str
    target: str
    headers: dict


class ArchiveServer(ThreadingHTTPServer):
    """Serves `files`, by path and query. Each of `faults[archive name]` takes over one request, in turn."""

    def __init__(self, files, host="127.0.0.1", port=0):
        super().__init__((host, port), _Handler)
        self.files = dict(files)
        self.url = f"http://{host}:{self.server_port}"
        self.faults = defaultdict(list)
        self.requests = []
        self.release = threading.Event()  # ends every stall

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.release.set()
        self.shutdown()
        self.server_close()

    @property
    def names(self):
        return [request.name for request in self.requests]

    def ranges(self, name):
        return [request.headers.get("Range") for request in self.requests if request.name == name]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.partition("?")[0].rpartition("/")[2]
        self.server.requests.append(AgentRequest(name, self.path, dict(self.headers)))
        faults = self.server.faults[name]
        with suppress(ConnectionError):
            (faults.pop(0) if faults else serve())(self)

    def answer(self, status, body, headers, send_only=None):
        self.send_response(status)
        for key, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(body[:send_only])

    def log_message(self, *_):
        pass


def reply(status, body=b"", headers=None):
    return lambda handler: handler.answer(status, body, headers or {})


def serve(*, cut_after=None, stall=False, ranges=True):
    """The proper answer, unless the connection is cut or stalls after some bytes, or Range is ignored."""

    def respond(handler):
        if handler.path.startswith(LICENSED_PATH) and handler.headers["Authorization"] != AUTHORIZATION:
            return handler.answer(401, UNAUTHORIZED, {})
        body = handler.server.files.get(handler.path)
        if body is None:
            return handler.answer(403, b"<Error><Code>AccessDenied</Code></Error>", {})
        status, headers = 200, {"ETag": f'"{hashlib.sha256(body).hexdigest()}"'}
        if ranges and handler.headers["Range"] and handler.headers["If-Range"] in (None, headers["ETag"]):
            start = int(handler.headers["Range"][len("bytes=") : -1])
            if start >= len(body):
                return handler.answer(416, b"", {"Content-Range": f"bytes */{len(body)}"})
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[start:]
        handler.answer(status, body, headers, cut_after)
        return stall and handler.server.release.wait()

    return respond
