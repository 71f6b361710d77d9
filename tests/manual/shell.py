"""Bash with no programs to find, so that it hands each command, expanded, to this process."""

import os
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

FILE_TOOLS = ("cat", "cp", "ls", "mkdir", "mv", "rm")

_PRELUDE = """
set -eu
command_not_found_handle() {{
    printf '%s\\0' "$@" > '{calls}/words'
    '{env}' -0 > '{calls}/variables'
    echo >&{tell}
    read -r status <&{hear}
    return "$status"
}}
"""


def run_script(script, execute, tools=FILE_TOOLS):
    """Run `script` and return its status. `execute(words)` runs all programs but the `tools`."""
    (told, tell), (hear, answer) = os.pipe(), os.pipe()
    with TemporaryDirectory() as calls:
        for tool in tools:
            Path(calls, tool).symlink_to(shutil.which(tool))
        prelude = _PRELUDE.format(calls=calls, env=shutil.which("env"), tell=tell, hear=hear)
        with (
            subprocess.Popen(
                [shutil.which("bash"), "-c", prelude + script],
                env=os.environ | {"PATH": calls},
                stdin=subprocess.DEVNULL,
                pass_fds=(tell, hear),
            ) as bash,
            os.fdopen(told) as requests,
            os.fdopen(answer, "w", buffering=1) as answers,
        ):
            os.close(tell)
            os.close(hear)
            for _ in requests:
                variables = dict(pair.split("=", 1) for pair in _fields(calls, "variables"))
                variables["PATH"] = os.environ["PATH"]
                with chdir(variables["PWD"]), patch.dict(os.environ, variables, clear=True):
                    print(execute(_fields(calls, "words")), file=answers)
    return bash.returncode


def _fields(folder, name):
    return os.fsdecode(Path(folder, name).read_bytes()).split("\0")[:-1]
