"""Real server processes on loopback."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import httpx

COMPILING_S = 600


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    client: httpx.Client
    log: Path
    temporary_folder: Path

    def stop(self, how=signal.SIGTERM):
        """All that it printed."""
        self.process.send_signal(how)
        self.process.wait(60)
        return self.log.read_text()


def wait_for(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def running(*arguments, token="", read_token="", port=0):
    """`waylore ARGUMENTS --port PORT`, once it says where it listens."""
    with tempfile.TemporaryDirectory() as folder:
        log, temporary_folder = Path(folder, "log"), Path(folder, "tmp")
        temporary_folder.mkdir()
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "waylore", *map(str, arguments), "--port", str(port)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ
                | {
                    "WAYLORE_API_TOKEN": token,
                    "WAYLORE_READ_TOKEN": read_token,
                    "TMPDIR": str(temporary_folder),
                },
            )

        def announced():
            assert process.poll() is None, log.read_text()
            return re.search(r" at (http://127\.0\.0\.1:\d+) ", log.read_text())

        try:
            url = wait_for(announced, COMPILING_S)[1]
            with httpx.Client(base_url=url, timeout=COMPILING_S, trust_env=False) as client:
                yield Server(process, url, client, log, temporary_folder)
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()


def place(point):
    return {"lat": point[0], "lon": point[1]}


def trip(origin, destination, **options):
    return {"origin": place(origin), "destination": place(destination), **options}


def upload(client, content, kind="text/csv", path="/v1/trips", **headers):
    return client.post(path, content=content, headers={"Content-Type": kind, **headers})


def counts(response):
    assert response.status_code == 200, response.text
    return tuple(response.json()[name] for name in ("learned", "duplicates", "rejected"))
