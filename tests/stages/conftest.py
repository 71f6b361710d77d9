import pytest

from craftzoo.cli.stage import first_problem
from craftzoo.errors import InputError
from craftzoo.stages import sequence


@pytest.fixture(autouse=True)
def _check_commands_in_this_process(request, monkeypatch):
    """Saves starting a process for each run. `test_from_python.py` starts the real ones."""

    def check_commands(commands):
        if problem := first_problem(commands):
            raise InputError(problem)

    if request.path.name != "test_from_python.py":
        monkeypatch.setattr(sequence, "check_commands", check_commands)
