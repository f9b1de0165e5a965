import contextlib
import dataclasses

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.fleet.town import EAST, STATIONS, WEST
from tests.service.browsers import chromium
from tests.service.logs import log_of
from tests.service.servers import running, upload
from waylore.fleet.fleet import Fleet
from waylore.roads.town import demo_town

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
TOKEN = "correct-horse-battery-staple"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextlib.contextmanager
def opened(browser, server, path="/", **options):
    """The page, which must neither throw, nor open a dialog, nor break its policy, nor ask another server."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 800}, **options) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith((server.url, "data:")) or faults.append(sent.url))
        page.goto(server.url + path)
        yield page
    assert not faults


def type_trip(page, origin, destination):
    expect(page.locator("#summary")).to_contain_text("learned")
    for field, (lat, lon) in (("#origin", origin), ("#destination", destination)):
        page.fill(field, f"{lat}, {lon}")
        page.press(field, "Enter")


def test_two_clicks_give_a_route(browser, server):
    with opened(browser, server) as page:
        expect(page.locator("#result")).to_contain_text("Click two points")
        page.click("#map", position={"x": 300, "y": 550})
        with page.expect_response("**/v1/routes/batch") as answered:
            page.click("#map", position={"x": 700, "y": 250})
        route, fastest = answered.value.json()["routes"]
        assert route["length_m"] > 1000
        expect(page.locator(".figure").first).to_have_text(f"{route['energy_wh'] / 1000:.2f}kWh")
        expect(page.locator("#result tbody tr").last).to_contain_text(f"{fastest['length_m'] / 1000:.1f} km")
        for drawn in (".route-line", "#chart .band", "#chart .charge", "#chart .ground"):
            expect(page.locator(drawn)).to_be_visible()
        page.hover("#chart")
        expect(page.locator("#readout")).to_contain_text("kWh")

        page.click("#map", position={"x": 600, "y": 480}, modifiers=["Shift"])
        expect(page.locator(".pin.via")).to_have_count(1)
        page.click("#clear")
        expect(page.locator(".route-line")).to_have_count(0)
        expect(page.locator("#profile")).to_be_hidden()


def test_too_little_charge_offers_a_start_that_leads_to_a_stop(browser, server):
    with opened(browser, server) as page:
        page.fill("#soc", "5")
        type_trip(page, EAST, WEST)
        expect(page.locator("#result")).to_contain_text("kWh is missing")
        page.click("#result button")
        expect(page.locator(".stops li")).to_have_count(1)
        expect(page.locator("#map .station.used")).to_be_visible()


def test_each_colouring_paints_the_roads_its_own_way(browser, server):
    with opened(browser, server) as page:
        expect(page.locator("#legend")).to_contain_text("Wh/km")
        pictures = set()
        for label in ("Surprise", "Uncertainty", "Plain", "Energy"):
            page.locator("#layers").get_by_text(label).click()
            pictures.add(
                page.eval_on_selector_all(
                    ".leaflet-tile-pane canvas", "all => all.map(c => c.toDataURL()).join()"
                )
            )
        assert len(pictures) == 4


def test_a_dropped_log_is_learned(browser, server):
    with opened(browser, server) as page:
        expect(page.locator("#summary")).to_contain_text("learned")
        before = server.client.get("/v1/status").json()["trips"]
        make = "text => { const d = new DataTransfer(); d.items.add(new File([text], 'week.csv')); return d }"
        page.dispatch_event(
            "#map", "drop", {"dataTransfer": page.evaluate_handle(make, log_of("dropped", 2).decode())}
        )
        expect(page.locator("#learned")).to_contain_text("week.csv: 2 trips learned")
        expect(page.locator("#summary")).to_contain_text(f"{before + 2} trips learned")


def test_names_with_markup_stay_text_behind_a_token(browser, tmp_path):
    town = demo_town()
    town = dataclasses.replace(town, name=np.full(town.n_edges, f"{MARKUP} Street"))
    stations = [dataclasses.replace(station, name=f"{MARKUP} Station") for station in STATIONS]
    Fleet.create(tmp_path / "markup.db", town, chargers=stations).close()
    log, clash = log_of(MARKUP), log_of(MARKUP).replace(b",39.7", b",39.70")
    # Without its content policy, so that the page's own code has to pass.
    with (
        running("serve", tmp_path / "markup.db", token=TOKEN) as server,
        opened(browser, server, bypass_csp=True) as page,
    ):

        def expect_text(selector):
            expect(page.locator(selector).first).to_contain_text(MARKUP)
            assert page.locator("b, img[src=x]").count() == 0

        upload(server.client, log, Authorization=f"Bearer {TOKEN}")
        page.fill("#token", TOKEN)
        page.press("#token", "Enter")
        expect_text("#vehicle")
        page.click("#options summary")
        page.select_option("#vehicle", MARKUP)
        expect_text("#vehicle-text")
        page.locator("#map .station").first.hover()
        expect_text(".leaflet-tooltip")
        page.fill("#soc", "10")
        type_trip(page, WEST, EAST)
        expect_text(".stops")
        page.dispatch_event("#map .station.used", "mouseover")  # It lies under the pin of the start.
        expect_text(".leaflet-tooltip:has-text('charge to')")
        page.fill("#origin", "bold")
        page.press("#origin", "Enter")
        expect(page.locator("#origin")).to_have_value(f"{MARKUP} Street")
        expect(page.locator("#result")).to_have_attribute("aria-busy", "false")
        page.hover("#map .pin.origin")
        expect_text("#road")
        page.set_input_files("#log", {"name": f"{MARKUP}.csv", "mimeType": "text/csv", "buffer": clash})
        expect_text("#learned details")


def test_a_page_of_another_origin_gets_nothing(browser, server, new_db):
    attack = """async ([url, log]) => {
        const read = await fetch(`${url}/v1/status`).then(r => r.text(), () => "blocked");
        for (const body of [log, new Blob([log]), new Blob([log], {type: "text/csv"})])
            for (const mode of ["cors", "no-cors"])
                await fetch(`${url}/v1/trips`, {method: "POST", body, mode}).catch(() => {});
        return read;
    }"""
    with running("serve", new_db) as other, browser.new_context(bypass_csp=True) as context:
        page = context.new_page()
        page.goto(other.url)
        assert page.evaluate(attack, [server.url, log_of("foreigner").decode()]) == "blocked"
    assert "foreigner" not in server.client.get("/v1/vehicles").text


def test_the_api_docs_work_offline(browser, server):
    with opened(browser, server, "/docs") as page:
        expect(page.locator(".opblock-summary-path").first).to_contain_text("/v1/routes")
