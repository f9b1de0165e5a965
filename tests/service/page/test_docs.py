"""The API's docs, and both pages behind a proxy's path prefix."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from tests.fleet.town import EAST, WEST
from tests.service.page.browsers import enter, expect_assured, opened
from tests.service.servers import running

PREFIX = "/fleet/north"
TOKEN = "correct-horse-battery-staple"


@contextlib.contextmanager
def proxied(server):
    """The URL of a proxy that takes `PREFIX` off each path, and knows no other."""

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(PREFIX + "/"):
                return self.send_error(404)
            content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.removeprefix(PREFIX)
            answer = server.client.request(self.command, path, content=content, headers=dict(self.headers))
            self.send_response(answer.status_code)
            for name in answer.headers.keys() - {"content-encoding", "content-length", "transfer-encoding"}:
                self.send_header(name, answer.headers[name])
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(answer.content)
            return None

        do_GET = do_POST = forward  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}{PREFIX}"
        proxy.shutdown()


def execute(page, operation):
    block = page.locator(f"[id$=-{operation}].opblock")
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/v1/**") as answered:
        block.get_by_role("button", name="Execute").click()
    expect(block.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")
    return answered.value.json()


def test_the_page_and_the_docs_work_under_a_path_prefix(browser, server):
    with proxied(server) as url, opened(browser, url + "/") as page:
        enter(page, "Start", WEST)
        enter(page, "Destination", EAST)
        expect_assured(page)
        page.get_by_role("link", name="API").click()
        assert execute(page, "plan_route")["length_m"] > 500
        edges = execute(page, "learned_edges")
        assert (len(edges["edges"]["edge"]), edges["next_offset"]) == (20, 20)


def order(operation):
    """A plan needs a vehicle, which a new store lacks, and erasing comes last."""
    method, path, _ = operation
    return method == "delete", path == "/v1/plan"


def test_examples_need_the_token_and_each_runs_as_given(browser, new_db):
    with running("serve", new_db, token=TOKEN) as server:
        assert '"lat":39.7' not in server.client.get("/openapi.json").text
        with opened(browser, server.url + "/docs") as page:
            page.get_by_role("button", name="Authorize").click()
            page.locator(".auth-container input").fill(TOKEN)
            with page.expect_navigation():
                page.get_by_role("button", name="Apply credentials").click()
            assert execute(page, "predict_trips")["trips"]

        client = server.client
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        paths = client.get("/openapi.json").json()["paths"]
        operations = [(method, path, each) for path in paths for method, each in paths[path].items()]
        for method, path, operation in sorted(operations, key=order):
            if path in ("/v1/trips/{id}", "/v1/traffic/{id}"):  # They need the id of what is to be erased.
                continue
            given = [each for each in operation.get("parameters", ()) if "example" in each]
            kind, body = next(iter(operation.get("requestBody", {}).get("content", {"": None}).items()))
            content = body and (json.dumps(body["example"]) if "json" in kind else body["example"])
            answer = client.request(
                method,
                path.format(**{each["name"]: each["example"] for each in given}),
                params={each["name"]: each["example"] for each in given if each["in"] == "query"},
                content=content,
                headers={"Content-Type": kind},
            )
            assert answer.status_code == 200, (method, path, answer.text)
            assert not answer.json().get("rejections"), path
        status = client.get("/v1/status").json()
        assert (status["trips"], status["vehicles"], status["charging_reports"]) == (0, 0, 0)
