import ast
import re
from pathlib import Path

import craftzoo

ROOT = Path(craftzoo.__file__).parent


def marked():
    """Each module's `__all__`, read without importing it."""
    folders = [ROOT, *(path for path in ROOT.iterdir() if path.is_symlink())]
    for path in {path for folder in folders for path in folder.rglob("*.py")}:
        if found := re.search(r"^__all__ = (\[.*?\])", path.read_text(), re.M | re.S):
            parts = path.relative_to(ROOT.parent).with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__"), set(ast.literal_eval(found[1]))


def test_the_manual_lists_exactly_the_public_names():
    page = (Path(__file__).parents[1] / "docs/api.md").read_text()
    rows = re.findall(r"^\| `(craftzoo[\w.]*)` \| (.*?) \|", page, re.M)

    assert {module: set(re.findall(r"\w+", names)) for module, names in rows} == dict(marked())
