import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BESIDE = ("zoo", "datamodules", "callbacks", "checkpoints", "configs")


@pytest.mark.slow
def test_a_wheel_holds_every_file_of_the_package(tmp_path):
    wanted = set()
    for name in ("craftzoo", *BESIDE):
        ignore = shutil.ignore_patterns("__pycache__", ".*", *BESIDE * (name == "craftzoo"))
        shutil.copytree(ROOT / name, tmp_path / name, ignore=ignore)
        files = (p.relative_to(tmp_path) for p in (tmp_path / name).rglob("*") if p.is_file())
        wanted |= {"craftzoo/" * (name in BESIDE) + path.as_posix() for path in files}
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    script = "from setuptools.build_meta import build_wheel; build_wheel('dist')"

    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)

    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("craftzoo/")} == wanted
