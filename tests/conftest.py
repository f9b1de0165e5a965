import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from waylore.cli import main

# Seeded, so that a run repeats; no deadline, because a first call compiles.
settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public maps, logs and instances."""
    folder = os.environ.get("WAYLORE_DATA")
    if not folder:
        pytest.skip("set WAYLORE_DATA to the folder of public data; see docs/data.md")
    return Path(folder)


@pytest.fixture
def waylore(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and returns its output and its errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["waylore", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        assert stopped.value.code == code, printed.err
        return printed

    yield run
    gc.unfreeze()
