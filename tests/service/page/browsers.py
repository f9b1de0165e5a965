"""Chromium from the PATH, which can reach nothing but loopback, and the page in it."""

import contextlib
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
PATIENCE_MS = 60_000
ASSURANCE = "sure to keep the reserve"

expect.set_options(timeout=PATIENCE_MS)


@contextlib.contextmanager
def chromium():
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not executable:
        pytest.skip("install Chromium, and put it on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE)


@contextlib.contextmanager
def opened(browser, url, device=DESKTOP, **options):
    """The page, which must neither throw, nor open an alert, nor break its policy, nor ask another server."""
    faults, own = [], ("/".join(url.split("/")[:3]) + "/", "data:", "blob:")
    with browser.new_context(**device, **options) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(url)
        yield page
    assert not faults


def link(server, *places, **options):
    """The address of a trip."""
    return f"{server.url}/#" + urlencode(
        [*(("stop", f"{lat},{lon}") for lat, lon in places), *options.items()]
    )


def field(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def enter(page, name, text):
    field(page, name).fill(text if isinstance(text, str) else "{}, {}".format(*text))
    field(page, name).press("Enter")


def expect_assured(page):
    expect(page.locator("#verdict .safe")).to_contain_text(ASSURANCE)


def expect_refused(page, text):
    expect(page.locator("#verdict")).to_contain_text(text)
    assert ASSURANCE not in page.locator("#panel").inner_text()
    assert page.locator(".route-line").count() == 0


@contextlib.contextmanager
def planning(page):
    """Gives a list that gets the request and the answer of the next plan, once the page has shown it."""
    exchange = []

    def is_plan(response):
        return response.url.endswith("/v1/routes") and response.request.post_data_json.get("profile")

    with page.expect_response(is_plan) as answered:
        yield exchange
    exchange += answered.value.request.post_data_json, answered.value.json()
    expect_assured(page)


def drop(page, target, files):
    """`files` maps names to texts."""
    make = """files => {
        const transfer = new DataTransfer();
        for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
        return transfer;
    }"""
    page.dispatch_event(target, "drop", {"dataTransfer": page.evaluate_handle(make, files)})


def sheet_text(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    text = page.locator("body").inner_text()
    page.emulate_media(media="screen")
    return text


def pixel_of(page, place):
    """Where a place is in the window."""
    return page.evaluate(
        """async place => {
            const { map } = await import("./page/map/map.js");
            const { x, y } = map.getContainer().getBoundingClientRect();
            const point = map.latLngToContainerPoint(place);
            return [x + point.x, y + point.y];
        }""",
        list(place),
    )


def wait_for_roads(page):
    expect(page.locator(".leaflet-tile-pane canvas").first).to_be_attached()
