import os
import subprocess
import sys
from pathlib import Path


def test_both_searches_are_right_with_the_plainest_vector_instructions():
    """On x86-64 that is SSE2, without AVX, gathers or fused multiplication."""
    here = Path(__file__).parent
    tests = [
        f"{here}/test_lazy.py::test_paths_agree_with_networkx[1]",
        f"{here}/test_hierarchy.py::test_a_table_holds_what_the_cheapest_paths_add_up_to[1]",
    ]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert result.stderr == ""
