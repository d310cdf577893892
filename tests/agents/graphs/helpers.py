"""A scripted model server on loopback, and shorthand for writing graphs."""

import contextlib
import json
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from objnav import Client
from objnav.agents.graphs.player import OBJECTNAV_PROBE, GraphPlayer
from objnav.agents.player import AgentLog

KEY = "sk-test-0123456789"
CAPTION = "A plain room."


class Refusal(NamedTuple):
    status: int
    error: dict


class Reply(NamedTuple):
    content: object
    finish_reason: str = "stop"
    refusal: object = None


class ScriptedModel(ThreadingHTTPServer):
    """Captions any image alike. `decide(request)` answers the rest: text, a Reply or a Refusal.

    Text may be a list of pieces. A piece that is None cuts the connection.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.caption = CAPTION
        self.decide = lambda request: "Nothing here yet.\nLEFT"
        self.environment = {
            "OPENAI_BASE_URL": f"http://127.0.0.1:{self.server_port}/v1",
            "OPENAI_API_KEY": KEY,
            "OBJNAV_MODEL": "scripted",
            "OBJNAV_MODEL_RETRIES": "0",
        }

    def say(self, *replies):
        """Give these in turn, and the last one for ever."""
        remaining = iter(replies)
        self.decide = lambda request: next(remaining, replies[-1])

    @property
    def prompts(self):
        contents = [request["messages"][-1]["content"] for request in self.requests]
        return [content for content in contents if isinstance(content, str)]

    def handle_error(self, request, client_address):
        """A client that hangs up is part of several tests."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({**request, "authorization": self.headers["Authorization"]})
        has_image = isinstance(request["messages"][-1]["content"], list)
        reply = self.server.caption if has_image else self.server.decide(request)
        usage = {"prompt_tokens": 11, "completion_tokens": 3, "total_tokens": 14}
        if isinstance(reply, Refusal):
            self._begin(reply.status, "application/json")
            self.wfile.write(json.dumps({"error": reply.error}).encode())
            return
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        if request.get("stream"):
            self._stream(reply, usage)
        else:
            self._begin(200, "application/json")
            message = {"role": "assistant", "content": reply.content, "refusal": reply.refusal}
            choice = {"message": message, "finish_reason": reply.finish_reason}
            self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())

    def _stream(self, reply, usage):
        pieces = re.findall(r"\S+\s*", reply.content) if isinstance(reply.content, str) else reply.content
        self._begin(200, "text/event-stream")
        for piece in pieces or ():
            if piece is None:
                return
            self._event({"choices": [{"delta": {"content": piece}}]})
        self._event(
            {"choices": [{"delta": {"refusal": reply.refusal}, "finish_reason": reply.finish_reason}]}
        )
        self._event({"choices": [], "usage": usage})
        self.wfile.write(b"data: [DONE]\n\n")

    def _begin(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()

    def _event(self, chunk):
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def scripted_model(monkeypatch):
    """Serve a ScriptedModel, and point this process and its children at it."""
    with ScriptedModel() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
        server.shutdown()


class CountingClient(Client):
    def __init__(self, url):
        super().__init__(url)
        self.calls = Counter()

    def call(self, node, inputs=None, config=None):
        self.calls[node.rpartition("__")[2]] += 1
        return super().call(node, inputs, config)


def probe_document(**changes):
    return {**json.loads(OBJECTNAV_PROBE.read_bytes()), **changes}


def node_of(document, name):
    return next(node for node in document["nodes"] if node["id"] == name)


def wire(document, *pairs):
    """Add edges written as "node.port node.port"."""
    for pair in pairs:
        values = pair.replace(".", " ").split()
        document["edges"].append(dict(zip(("source", "sourceHandle", "target", "targetHandle"), values)))


def unwire(document, target):
    document["edges"] = [e for e in document["edges"] if f"{e['target']}.{e['targetHandle']}" != target]


def save(document, folder):
    path = folder / "graph.json"
    path.write_text(json.dumps(document))
    return str(path)


def play(spec, client, notes=None):
    """Play the seated episode, for at most the file's rounds. Gives the graph's results and the notes."""
    notes = notes or AgentLog()
    return GraphPlayer(spec, model=None, is_capped=True).run(client, client.task(), notes), notes
