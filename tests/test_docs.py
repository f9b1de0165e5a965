"""The manual's examples run as they stand, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import waylore as wl
from waylore.cli import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\s*)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    for folder in ("examples", "experiments"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {"__name__": "manual"}
    for is_skipped, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            compiled = compile(code, page.name, "exec")
            if not is_skipped:
                exec(compiled, names)
        elif language in ("sh", "bash", "shell") and not is_skipped:
            result = subprocess.run(["bash", "-eo", "pipefail", "-c", code], capture_output=True, text=True)
            assert result.returncode == 0, f"{code}\n{result.stderr}"


@each_page
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_references_name_every_public_name_and_command():
    python, commands = (
        (ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("python.md", "cli.md")
    )
    assert [name for name in wl.__all__ if getattr(wl, name) is None or f"`{name}" not in python] == []
    assert [name for name in COMMANDS if name.replace("_", "-") not in commands] == []
