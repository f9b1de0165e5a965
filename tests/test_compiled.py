import os
import shutil
import subprocess
import sys

import pytest

from waylore.kernels import compiled

CALLER = """
from waylore.callee import step
from waylore.kernels.compiled import kernel

@kernel
def run(table, x):
    return step(x) + table.bonus(x)
"""
CALLEE = """
from waylore.kernels.compiled import inlined

@inlined
def step(x):
    return x + {}
"""
TABLE = """
from typing import NamedTuple
from waylore.kernels.compiled import compiled_methods

@compiled_methods
class Table(NamedTuple):
    scale: int

    def bonus(self, x):
        return self.scale * {}
"""
PROGRAM = """
import sys
from waylore.caller import run
from waylore.table import Table
print(run(Table(100), 1), sum(run.stats.cache_hits.values()), int("numba.np.linalg" in sys.modules))
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "waylore"
    folder.mkdir()
    (folder / "kernels").mkdir()
    shutil.copy(compiled.__file__, folder / "kernels")
    sources = {"__init__": "", "caller": CALLER, "callee": CALLEE.format(1), "table": TABLE.format(1)}
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source)
    return folder


def run_program(package, **variables):
    """The result, the cache hits, and whether Numba's compiler was imported."""
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment = inherited | {"PYTHONPATH": str(package.parent)} | variables
    output = subprocess.check_output(
        [sys.executable, "-B", "-c", PROGRAM], env=environment, cwd=package.parent
    )
    return tuple(map(int, output.split()))


def test_the_cache_serves_until_a_callee_or_a_method_changes(package):
    assert run_program(package) == (102, 0, True)
    assert run_program(package) == (102, 1, False)
    (package / "callee.py").write_text(CALLEE.format(2))
    assert run_program(package) == (103, 0, True)
    (package / "table.py").write_text(TABLE.format(3))
    assert run_program(package) == (303, 0, True)


def test_an_install_with_nowhere_to_write_still_runs(package):
    # A file in each folder's place blocks even root, whom permissions would not.
    blocked = package / "__pycache__"
    blocked.touch()
    assert run_program(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (102, 0, True)
