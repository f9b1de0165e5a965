import re

import pytest

from tests.fleet.town import EAST, WEST
from tests.service.servers import running, trip
from waylore.errors import InputError
from waylore.service.access import access_for
from waylore.service.faults import Refusal

TOKEN, READ_TOKEN = "correct-horse-battery-staple", "only-to-look-at_0123456789"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def guarded(town_db):
    with running("serve", town_db, "--access-log", token=TOKEN, read_token=READ_TOKEN) as server:
        yield server


@pytest.mark.parametrize(("prefix", "headers"), [(f"/{READ_TOKEN}", {}), ("", bearer(READ_TOKEN))])
def test_it_plans_and_reads_and_every_other_path_refuses_it(guarded, prefix, headers):
    client = guarded.client
    assert client.post(f"{prefix}/v1/routes", json=trip(WEST, EAST), headers=headers).json()["length_m"] > 0
    assert client.get(f"{prefix}/v1/status", headers=headers).status_code == 200
    assert client.get(f"{prefix}/v1/trips", headers=headers).status_code == 403
    refused = 0
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods.keys() - {"get"}:
            answer = client.request(method, prefix + re.sub("{.*}", "1", path), json={}, headers=headers)
            if methods[method]["tags"] == ["Routes"]:
                assert answer.status_code == 422, path
            else:
                assert (answer.status_code, answer.json()["error"]) == (403, "read_only"), path
                refused += 1
    assert refused >= 5


def test_only_the_read_token_is_a_prefix(guarded):
    for prefix in (TOKEN, READ_TOKEN[:-1], READ_TOKEN + "0", "%C3%A9" * 20):
        assert guarded.client.get(f"/{prefix}/v1/status").status_code == 401
    assert guarded.client.get(f"/{READ_TOKEN}/").text == guarded.client.get("/").text
    assert guarded.client.delete(f"/{READ_TOKEN}/v1/traffic", headers=bearer(TOKEN)).status_code == 200


def test_nothing_shows_the_prefix(guarded):
    paths = ("/", "/v1/status", "/v1/nothing", "/page", "/docs", "/openapi.json", "/metrics")
    answers = [guarded.client.get(f"/{READ_TOKEN}{path}") for path in paths]
    answers.append(guarded.client.get("/openapi.json"))
    assert not any(READ_TOKEN in f"{answer.headers} {answer.text}" for answer in answers)
    log = guarded.log.read_text()
    assert "GET /v1/status 200" in log
    assert READ_TOKEN not in log


def test_with_a_read_token_alone_nobody_may_write():
    access = access_for("0.0.0.0", None, read_token=READ_TOKEN)
    assert READ_TOKEN not in repr(access)
    access.check("GET", "/v1/status", {"host": "localhost"}, had_prefix=True)
    for authorization in ("", "Bearer ", f"Bearer {READ_TOKEN}"):
        with pytest.raises(Refusal):
            access.check("POST", "/v1/trips", {"host": "localhost", "authorization": authorization})


@pytest.mark.parametrize("read_token", ["short", "a/slash-would-end-the-prefix", TOKEN])
def test_it_must_fit_a_url_and_differ_from_the_api_token(read_token):
    with pytest.raises(InputError, match="The read token"):
        access_for("127.0.0.1", TOKEN, read_token=read_token)
