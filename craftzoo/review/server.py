"""The web server. It answers only on this machine, and only to someone who has its address."""

import json
import os
import re
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from craftzoo.corpus.inputs import Inputs
from craftzoo.errors import InputError
from craftzoo.io.documents import parse_json
from craftzoo.io.urls import without_secrets
from craftzoo.review.api import Api
from craftzoo.review.run import Conflict, Run
from craftzoo.segmentation.corrections import correcting

_LOOPBACK = "127.0.0.1"
_HOSTS = (_LOOPBACK, "localhost", "[::1]")  # with any port, since an SSH tunnel may change it
_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_LARGEST_REQUEST = 2**16  # bytes
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Server:
    """The page of one run, on a socket that is already listening.

    Attributes:
        address: What to open in a browser. Its path is a random token.
    """

    def __init__(self, run: Run, listening: socket.socket, wording: Callable[[str], str]) -> None:
        self._api, self._socket, self._wording = Api(run), listening, wording
        self._token = secrets.token_urlsafe(24)
        self._files = {path.name: path for path in _PAGE.iterdir() if path.suffix in _TYPES}
        self.address = f"http://{_LOOPBACK}:{listening.getsockname()[1]}/{self._token}/"
        app = Starlette(routes=[Route("/{path:path}", self._answer, methods=["GET", "POST"])])
        config = uvicorn.Config(app, log_level="warning", lifespan="off", proxy_headers=False)
        self._server = uvicorn.Server(config)

    def serve(self) -> None:
        """Answer requests until Ctrl-C or `stop`."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    async def _answer(self, request: Request) -> Response:
        token, _, name = request.path_params["path"].partition("/")
        if not (
            _is_local(request) and secrets.compare_digest(token.encode(), self._token.encode())
        ):
            response: Response = PlainTextResponse("Open the address that craftzoo printed.", 403)
        elif "/" not in request.path_params["path"]:
            response = RedirectResponse(f"/{self._token}/")
        elif path := self._files.get(name or "index.html"):
            response = FileResponse(path, media_type=_TYPES[path.suffix])
        else:
            response = await self._call(request, name.removeprefix("api/"))
        response.headers.update(_HEADERS)
        return response

    async def _call(self, request: Request, name: str) -> Response:
        if (handler := getattr(self._api, f"{request.method.lower()}_{name}", None)) is None:
            return PlainTextResponse("There is no such page.", 404)
        try:
            values = dict(request.query_params)
            if request.method == "POST":
                if int(request.headers["content-length"]) > _LARGEST_REQUEST:
                    return PlainTextResponse("The request is too large.", 413)
                values = dict(parse_json(await request.body()))
            result = await run_in_threadpool(handler, values)
        except (InputError, OSError) as error:
            text = self._wording(without_secrets(str(error))).encode(errors="backslashreplace")
            return PlainTextResponse(text, 409 if isinstance(error, Conflict) else 422)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            return PlainTextResponse(f"The request is malformed ({error!r:.200}).", 400)
        if isinstance(result, Response):
            return result
        return Response(json.dumps(result, separators=(",", ":")), media_type="application/json")


@contextmanager
def serving(
    folder: str | Path,
    *,
    recordings: Inputs | None = None,
    port: int = 0,
    wording: Callable[[str], str] = str,
) -> Iterator[Server]:
    """Open a run for review, and keep other reviewers out of it.

    Args:
        folder: What `segment` wrote.
        recordings: Its recordings, if they are not where they were.
        port: The port to listen on. With 0, the system chooses a free one.
        wording: Rewrites each error message for the page.
    """
    if ((folder := Path(folder).expanduser()) / "library.json").exists():
        raise InputError(
            f"{folder}: this is a skill library. Review the run of `segment` that it was built "
            "from, and then build it again."
        )
    try:
        listening = socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise InputError(
            f"Port {port} cannot be used ({cause}). Choose another `port`, or leave it out."
        ) from error
    with listening, correcting(folder):
        yield Server(Run(folder, recordings), listening, wording)


def _is_local(request: Request) -> bool:
    """Whether no other site sent it, be it directly or through a name that leads here."""
    host = request.headers.get("host", "")
    is_own = request.headers.get("origin") in (None, f"http://{host}")
    return is_own and re.sub(r":\d+$", "", host) in _HOSTS
