"""OSRM in MLD mode with its car profile, for side-by-side benchmarks.

Its bindings need Python 3.12, so they run in a process of their own, which times the calls from inside:

    python3.12 -m venv osrm && osrm/bin/pip install osrm-bindings
    export OSRM_PYTHON=osrm/bin/python
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


class Osrm:
    """`data` is the prepared map, and `programs` the folder with `osrm-routed`."""

    def __init__(self, map_path):
        import osmium

        python = os.environ.get("OSRM_PYTHON") or sys.exit("Set OSRM_PYTHON to a Python with osrm-bindings.")
        package = Path(
            subprocess.check_output([python, "-c", "import osrm; print(*osrm.__path__)"], text=True).strip()
        )
        self.programs, self._folder = package / "bin", tempfile.TemporaryDirectory()
        source = Path(self._folder.name, "map.osm.pbf")
        with osmium.SimpleWriter(source) as writer:  # OSRM does not read every format that waylore does.
            osmium.apply(map_path, writer)
        self.data = source.with_name("map.osrm")
        for program, *arguments in (
            ("osrm-extract", "--profile", package / "share/profiles/car.lua", source),
            ("osrm-partition", self.data),
            ("osrm-customize", self.data),
        ):
            subprocess.run([self.programs / program, *arguments], check=True, capture_output=True)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._worker = subprocess.Popen([python, __file__, self.data], **pipes)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._worker.communicate()
        self._folder.cleanup()

    def answers(self, service, requests):
        """`service` is Route, Table or Match, and a request holds its parameters. A failure gives None."""
        return self._ask(service, requests, True)

    def cpu_s(self, service, requests):
        """The time for all of the calls. Their results stay in C++, and do not become lists."""
        return self._ask(service, requests, False)

    def _ask(self, *question):
        print(json.dumps(question), file=self._worker.stdin, flush=True)
        return json.loads(self._worker.stdout.readline())


def work(data):
    import osrm

    def plain(value):
        if isinstance(value, osrm.Object):
            return {key: plain(value[key]) for key in value}
        return [plain(each) for each in value] if isinstance(value, osrm.Array) else value

    engine = osrm.OSRM(storage_config=data, algorithm="MLD", use_shared_memory=False)
    for line in sys.stdin:
        service, requests, wants_answers = json.loads(line)
        call, parameters = getattr(engine, service), getattr(osrm, f"{service}Parameters")
        answers, start_s = [], time.process_time()
        for request in requests:
            try:
                answer = call(parameters(**request))
            except RuntimeError:
                answer = None
            if wants_answers:
                answers.append(plain(answer))
        print(json.dumps(answers if wants_answers else time.process_time() - start_s), flush=True)


if __name__ == "__main__":
    work(sys.argv[1])
