"""A server on loopback that misbehaves as it is told to."""

import base64
import hashlib
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Host(ThreadingHTTPServer):
    """Serves `files`. Each request for a path meets the next of its `faults`, if any are left.

    A fault is a status code, a status code with headers, a function to call first, or one of the
    words in `_Handler.do_GET`.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.requests = {}, defaultdict(list), []
        self.logins = []
        self.ranges, self.tags, self.checksums = True, True, None

    def starts(self, name):
        """The offset that each request for `name` asked for."""
        return [start for path, start in self.requests if path == name]


@contextmanager
def serving():
    with Host() as host:
        threading.Thread(target=host.serve_forever, args=(0.005,), daemon=True).start()
        yield host
        host.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host, name = self.server, unquote(self.path[1:].partition("?")[0])
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        host.requests.append((name, start))
        host.logins.append(self.headers.get("Authorization"))
        if host.checksums == "hub" and not name.startswith("store/"):
            sha256 = hashlib.sha256(host.files[name]).hexdigest()
            return self.reply(302, {"Location": f"/store/{name}", "X-Linked-Etag": f'"{sha256}"'})
        name = name.removeprefix("store/")
        fault = host.faults[name].pop(0) if host.faults[name] else None
        if callable(fault):
            fault = fault()
        if isinstance(fault, tuple):
            return self.reply(fault[0], {"Content-Length": 0, **fault[1]})
        if isinstance(fault, int) or name not in host.files:
            return self.reply(fault or 404, {"Content-Length": 0})
        if fault == "hang up":
            return None
        if fault == "page":
            return self.reply(200, {"Content-Type": "text/html", "Content-Length": 6}, b"<html>")

        data, start = host.files[name], start * host.ranges
        if start and start >= len(data):
            return self.reply(416, {"Content-Length": 0})
        md5, body = hashlib.md5(data), data[start:]
        headers = {"Content-Length": len(body)}
        if host.tags:
            headers["ETag"] = f'"{md5.hexdigest()}"'
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        elif host.checksums == "azure":
            headers["Content-MD5"] = base64.b64encode(md5.digest()).decode()
        if fault in ("drop unsized", "drop chunked", "chunked"):
            del headers["Content-Length"]
        if fault in ("chunked", "drop chunked"):
            headers["Transfer-Encoding"] = "chunked"
            body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
        if fault == "wrong":
            body = body[::-1]
        if fault in ("drop", "drop unsized", "drop chunked"):
            body = body[: len(body) // 2]
        return self.reply(206 if start else 200, headers, body)

    def reply(self, status, headers, body=b""):
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
