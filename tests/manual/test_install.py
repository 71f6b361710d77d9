"""What users install: the declared dependencies, the sdist, the wheel, and a git URL.

A new environment gets links to the core dependencies that are installed here, and to nothing else.
So nothing is downloaded, and neither the checkout nor a package for development can be imported.
"""

import ast
import json
import os
import subprocess
import sys
import sysconfig
import tarfile
import venv
import zipfile
from configparser import ConfigParser
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.paths import ROOT
from tests.synthetic import write_recording

BESIDE = ("zoo", "datamodules", "callbacks", "checkpoints", "configs")
THROUGH_LIGHTNING = {"jsonargparse", "tensorboard"}
OPTIONAL = {"claspy", "imagecodecs", "minari", "zarr"}  # Each is imported where it is needed.
GAME_WORKER = ROOT / "craftzoo/worlds/minecraft/worker"  # It runs in the game's own environment.
OWN_CALLBACK = """
from pathlib import Path
from lightning import Callback

class Mine(Callback):
    def on_fit_end(self, *_):
        Path("called").touch()
"""


def declared(section="options", key="install_requires"):
    (setup := ConfigParser()).read(ROOT / "setup.cfg")
    return [Requirement(line) for line in setup[section][key].strip().splitlines()]


def names(requirements):
    return {canonicalize_name(requirement.name) for requirement in requirements}


def imported(paths):
    """The distributions that the files import from, wherever in the file."""
    modules = set()
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            modules |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module.partition(".")[0])
    owners = metadata.packages_distributions()
    others = modules - sys.stdlib_module_names - {"craftzoo"}
    return {canonicalize_name(owners.get(module, [module])[0]) for module in others}


def test_the_core_dependencies_are_exactly_what_the_source_imports():
    paths = {
        path.resolve() for name in ("craftzoo", *BESIDE) for path in ROOT.glob(f"{name}/**/*.py")
    }

    used = imported(path for path in paths if not path.is_relative_to(GAME_WORKER))

    assert used | THROUGH_LIGHTNING == names(declared()) | OPTIONAL


def run(*words, cwd):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(words, cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the files here that git does not ignore, committed or not."""
    folder = tmp_path_factory.mktemp("clone")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init", cwd=folder)
    run(*git, f"--git-dir={folder}/.git", "--work-tree=.", "add", "--all", cwd=ROOT)
    run(*git, "commit", "--no-gpg-sign", "--message=All", cwd=folder)
    run(*git, "checkout", "--", ".", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def package_files(clone):
    listed = run("git", "ls-files", "-z", "craftzoo", *BESIDE, cwd=clone).split("\0")[:-1]
    return {name for name in listed if not (clone / name).is_symlink()}


@pytest.fixture(scope="module")
def sdist(clone):
    script = "from setuptools.build_meta import build_sdist; build_sdist('dist')"
    run(sys.executable, "-c", script, cwd=clone)
    return next(clone.glob("dist/*.tar.gz"))


@pytest.fixture(scope="module")
def wheel(sdist):
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")
    run(sys.executable, "-m", "pip", "wheel", *offline, sdist, cwd=sdist.parent)
    return next(sdist.parent.glob("*.whl"))


@pytest.mark.slow
def test_the_sdist_holds_the_package_and_what_builds_it(sdist, package_files):
    with tarfile.open(sdist) as archive:
        held = {entry.name.partition("/")[2] for entry in archive if not entry.isdir()}

    building = {"LICENSE", "MANIFEST.in", "PKG-INFO", "README.md", "pyproject.toml", "setup.cfg"}
    assert {name for name in held if ".egg-info/" not in name} == package_files | building


@pytest.mark.slow
def test_the_wheel_holds_the_package_alone(wheel, package_files):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}

    assert held == {f"craftzoo/{name.removeprefix('craftzoo/')}" for name in package_files}


def with_their_dependencies(requirements):
    found, waiting = {}, list(requirements)
    while waiting:
        requirement = waiting.pop()
        distribution = metadata.distribution(requirement.name)
        for extra in {"", *requirement.extras}:
            if (distribution.name, extra) not in found:
                found[distribution.name, extra] = distribution
                needs = map(Requirement, distribution.requires or ())
                waiting += [n for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]
    return found.values()


def new_environment(folder):
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    installers = [Requirement("pip"), Requirement("setuptools")]
    for distribution in with_their_dependencies([*declared(), *installers]):
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (packages / top).is_symlink():
                (packages / top).symlink_to(distribution.locate_file(top))
    return folder / "bin"


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_an_install_works_beside_a_users_own_modules(source, request, clone, tmp_path):
    programs, home = new_environment(tmp_path / "environment"), tmp_path / "project"
    python, craftzoo = programs / "python", programs / "craftzoo"
    (home / "configs/vpt").mkdir(parents=True)
    (home / "configs/vpt/small.yaml").write_text("not: ours")
    (home / "configs/__init__.py").write_text("raise RuntimeError('The user\\'s configs')")
    (home / "callbacks.py").write_text(OWN_CALLBACK)
    write_recording(home / "wood.mp4", events={50: "mine_block:oak_log"})
    target = request.getfixturevalue("wheel") if source == "wheel" else f"git+{clone.as_uri()}"

    run(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", target, cwd=home)

    where = "import craftzoo, importlib.util as u; print(craftzoo.__file__, u.find_spec('pytest'))"
    found, development = run(python, "-c", where, cwd=home).rsplit(maxsplit=1)
    assert Path(found).is_relative_to(tmp_path)
    assert development == "None"

    run(craftzoo, "pack", "wood.mp4", "--workers=1", "--out=data", cwd=home)
    fit = "fit --config vpt/small --data.root data --trainer.max_steps 2 --trainer.accelerator cpu"
    # `-m` puts the folder first on the path, where its modules could shadow ours.
    run(python, "-m", "craftzoo", *fit.split(), "--trainer.callbacks+=callbacks.Mine", cwd=home)
    assert (home / "called").exists()

    segment = "segment wood.mp4 --checkpoint runs/vpt-small/last.ckpt --out skills"
    run(craftzoo, *segment.split(), cwd=home)
    cuts = json.loads((home / "skills/boundaries.jsonl").read_text())
    assert cuts == {"file": "wood.mp4", "boundaries": [[0, 49], [50, 119]]}
    assert "wood.mp4" in (home / "skills/report.html").read_text()

    play = "play crafter/collect_wood --checkpoint crafter-groot --episodes 4 --out played"
    run(craftzoo, *play.split(), cwd=home)
    assert json.loads((home / "played/metrics.json").read_text())["success_rate"] > 0
    assert list(home.glob("played/videos/*.mp4"))
