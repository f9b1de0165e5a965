import os
import subprocess
import sys
from pathlib import Path


def test_both_searches_are_right_with_the_plainest_vector_instructions():
    """On x86-64 that is SSE2, without AVX, gathers or fused multiplication."""
    lanes = Path(__file__).with_name("test_lanes.py")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        lanes,
        "-k",
        "same_draw or blocks",
    ]
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert result.stderr == ""
