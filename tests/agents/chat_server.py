"""An OpenAI-compatible endpoint on loopback that answers, or misbehaves, as it is told to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG, TRICKLE, HANG_UP = object(), object(), object()


class ChatServer(ThreadingHTTPServer):
    """Each request meets the next of `replies`, and the last one repeats.

    A reply is an answer's text, `(status, body)` with optional headers, one of the three faults
    above, or a function from the request's JSON to any of those.
    """

    def __init__(self, replies):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies, self.requests, self.keys, self.paths = list(replies), [], [], []
        self.closing = threading.Event()


@contextmanager
def chatting(*replies):
    with ChatServer(replies) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.keys.append(self.headers.get("Authorization"))
        server.paths.append(self.path)
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        reply = reply(request) if callable(reply) else reply
        with suppress(ConnectionError):
            if reply is HANG:
                server.closing.wait()
            elif reply is TRICKLE:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                while not server.closing.wait(0.02):
                    self.wfile.write(b" ")
            elif isinstance(reply, str):
                self.reply(200, {"choices": [{"message": {"role": "assistant", "content": reply}}]})
            elif reply is not HANG_UP:
                self.reply(*reply)

    def reply(self, status, body, headers=()):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
