import subprocess
import sys

import pytest

import craftzoo
from craftzoo import testing


@pytest.mark.parametrize("package", [craftzoo, testing])
def test_every_exported_name_is_a_documented_callable(package):
    for name in package.__all__:
        found = getattr(package, name)

        assert callable(found), name
        assert found.__name__ == name
        assert found.__doc__, name
    with pytest.raises(AttributeError, match="has no attribute 'nothing'"):
        package.nothing  # noqa: B018


def test_importing_the_packages_imports_nothing_heavy():
    script = "import sys, craftzoo.testing; print(*sys.modules)"

    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not {"numpy", "torch"} & set(imported)
