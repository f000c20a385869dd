"""A server on loopback that speaks OpenAI's protocol, and misbehaves to order."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS = 100  # what each reply is said to cost


def completion(content, end="stop", tokens=TOKENS, **message):
    """A successful response. Content that is no string is sent as JSON."""
    text = content if isinstance(content, str | None) else json.dumps(content)
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": end}
    return 200, {"choices": [choice], "usage": tokens and {"total_tokens": tokens}}, {}


def failure(status, message="", headers=None, **more):
    return status, {"error": {"message": message, **more}}, headers or {}


def filled(entities, facts):
    """A reply, from a dict of names and types, and some triples."""
    return {
        "entities": [{"name": name, "type": kind} for name, kind in entities.items()],
        "facts": [dict(zip(("head", "relation", "tail"), fact, strict=True)) for fact in facts],
    }


def honest(request):
    """Finds each "A B founded C" in the passage."""
    found = re.findall(r"([A-Z]\w+ [A-Z]\w+) founded ([A-Z]\w+)", request["messages"][1]["content"])
    entities = {n: kind for a, b in found for n, kind in ((a, "person"), (b, "organization"))}
    return completion(filled(entities, [(a, "founded", b) for a, b in found]))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock, request = (
            self.server,
            json.loads(self.rfile.read(int(self.headers["content-length"]))),
        )
        with mock.lock:
            mock.requests.append(request)
            mock.headers.append({name.lower(): value for name, value in self.headers.items()})
            planned = mock.script.pop(0) if mock.script else mock.usual
        status, body, headers = planned(request) if callable(planned) else planned
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        usual = {"content-type": "application/json", "content-length": len(data)}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *details):
        pass


class Mock(ThreadingHTTPServer):
    """Gives the responses in `script`, and then the `usual` one. Each may be a function."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.lock = f"http://127.0.0.1:{self.server_port}/v1", threading.Lock()
        self.script, self.usual, self.requests, self.headers = [], honest, [], []

    @property
    def passages(self):
        return [request["messages"][1]["content"] for request in self.requests]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
