import inspect
import re

from tests.manual.public import public_names, public_objects
from tests.paths import ROOT

PAGE = (ROOT / "docs/api.md").read_text()


def test_the_manual_lists_exactly_the_public_names():
    rows = re.findall(r"^\| `(craftzoo[\w.]*)` \| (.*?) \|", PAGE, re.M)

    listed = {module: set(re.findall(r"\w+", names)) for module, names in rows}

    assert listed == {module: set(names) for module, names in public_names()}


def test_the_reference_shows_every_public_module():
    assert set(re.findall(r"^::: (\S+)", PAGE, re.M)) == set(dict(public_names()))


def test_every_public_class_and_function_has_a_docstring():
    code = {name: thing for name, thing in public_objects() if callable(thing)}

    assert [name for name, thing in code.items() if not inspect.getdoc(thing)] == []
