"""Schemathesis against a real server. Examples on the map take it past the first checks."""

import json
import os
import subprocess
import sys

from tests.fleet.town import EAST, WEST
from tests.service.logs import log_of
from tests.service.servers import counts, running, upload

EXAMPLES = os.environ.get("WAYLORE_TEST_EXAMPLES", "15")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def on_the_map(schema):
    """The schema, narrowed to requests that mostly succeed."""
    parts = schema["components"]["schemas"]
    for name, low, high in (("lat", WEST[0], EAST[0]), ("lon", WEST[1], EAST[1])):
        parts["PointBody"]["properties"][name] |= {"minimum": low, "maximum": high}
    ranges = {"confidence": (0.5, 0.9999), "temperature_c": (-70, 70), "payload_kg": (0, 200_000)}
    for name, field in parts["RouteBody"]["properties"].items():
        if name in ranges or name.endswith("_percent"):
            field["minimum"], field["maximum"] = ranges.get(name, (0, 100))
    parts["RouteBody"]["properties"]["vehicle"] = {"enum": ["van"]}
    parts["RouteBody"]["properties"]["departure"] = {"enum": ["1970-01-01T00:00Z", "2200-12-31T23:59"]}
    parts["RouteBody"]["properties"]["via"]["maxItems"] = 3
    parts["RouteBody"]["required"].append("destination")
    schema["paths"] = {"/v1/routes": schema["paths"]["/v1/routes"]}
    return schema


def test_schemathesis_finds_no_fault(new_db, tmp_path):
    with running("serve", new_db, "--access-log") as server:
        assert counts(upload(server.client, log_of("van"))) == (1, 0, 0)
        narrowed = tmp_path / "narrowed.json"
        narrowed.write_text(json.dumps(on_the_map(server.client.get("/openapi.json").json())))
        for schema, *more in ([f"{server.url}/openapi.json"], [narrowed, "--mode", "positive"]):
            options = ["--url", server.url, "--checks", CHECKS, "--max-examples", EXAMPLES, "--seed", "0"]
            run = subprocess.run(
                [sys.executable, "-m", "schemathesis.cli", "run", schema, *options, *more],
                cwd=tmp_path,
                capture_output=True,
                text=True,
                env=os.environ | {"NO_PROXY": "127.0.0.1"},
            )
            assert run.returncode == 0, run.stdout + run.stderr
        log = server.stop()
    assert "ERROR" not in log
    assert log.count("POST /v1/routes 200") >= 5
