import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

COMMAND = Path(sysconfig.get_path("scripts")) / "craftzoo"


@pytest.fixture
def installed(tmp_path):
    """Runs the installed `craftzoo` command in `tmp_path`, as a user outside the checkout would.

    `ok=False` expects a failure. `env` adds environment variables. Neither may end in a traceback.
    """

    def run(*words, ok=True, env=None):
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(
            [COMMAND, *map(str, words)],
            cwd=tmp_path,
            env=inherited | (env or {}),
            capture_output=True,
            text=True,
            timeout=600,
        )
        printed = done.stdout + done.stderr
        assert (done.returncode == 0) == ok, printed
        assert "Traceback" not in printed, printed
        return done

    return run
