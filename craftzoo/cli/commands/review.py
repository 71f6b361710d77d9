"""Watch, correct and name the segments of a run, in a browser.

Each edit is saved at once, in RUN/corrections.jsonl. Every command that reads RUN then sees the
corrected segments. On another machine, forward the port: ssh -L 8000:127.0.0.1:8000 HOST.
"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from threading import Thread

from craftzoo.cli.flags import for_terminal
from craftzoo.cli.options import boolean


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="RUN", help="a folder that `craftzoo segment` wrote")
    add("--recordings", nargs="+", metavar="INPUT", help="its recordings, if they have moved")
    add("--port", type=int, default=0, metavar="N", help="the port (default: any free one)")
    text = "open the page in a browser (default: true)"
    add(
        "--open", type=boolean, nargs="?", const=True, default=True, metavar="true|false", help=text
    )


def run(args: Namespace) -> int:
    import webbrowser

    from craftzoo.review.server import serving

    options = {"recordings": args.recordings, "port": args.port, "wording": for_terminal}
    with serving(args.folder, **options) as server, suppress(KeyboardInterrupt):
        print(server.address, flush=True)
        print("Open that address. Edits are saved as you go. Ctrl-C stops.", file=sys.stderr)
        if args.open:
            Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.serve()
    return 0
