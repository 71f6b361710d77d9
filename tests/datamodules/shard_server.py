"""A web server for a folder, on the loopback address."""

import base64
import re
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Server(ThreadingHTTPServer):
    """`downloads` lists the files that were asked for, and `sent` the sizes of the ranges."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.ranges, self.outages, self.sent, self.downloads = True, 0, [], []
        self.login, self.query = None, ""

    def protected(self, password, query):
        """Demand both from now on, and return the URL that has them."""
        self.login = "Basic " + base64.b64encode(f"me:{password}".encode()).decode()
        self.query = query
        return self.url.replace("//", f"//me:{password}@") + f"?{query}"


@contextmanager
def serving(folder):
    with Server(folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, Path(self.translate_path(self.path))
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        shown = self.headers.get("Authorization"), self.path.partition("?")[2]
        if shown != (server.login, server.query):
            return self.send_error(403)
        if server.outages:
            server.outages -= 1
            return self.send_error(503)
        server.downloads.append(path.name)
        if not (wanted and server.ranges and path.exists()):
            return super().do_GET()
        data = path.read_bytes()[int(wanted[1]) : int(wanted[2]) + 1]
        server.sent.append(len(data))
        self.send_response(206 if data else 416)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
