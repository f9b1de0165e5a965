"""Users' text stays text, and other origins get nothing."""

import dataclasses

import numpy as np
from playwright.sync_api import expect

from tests.fleet.town import EAST, STATIONS, WEST
from tests.service.logs import log_of
from tests.service.page.browsers import drop, enter, field, link, opened, sheet_text
from tests.service.page.days import JOBS, plan_day
from tests.service.servers import running, upload
from waylore.fleet.fleet import Fleet
from waylore.roads.town import demo_town

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def test_names_with_markup_stay_text(browser, tmp_path):
    town = demo_town()
    town = dataclasses.replace(town, name=np.full(town.n_edges, f"{MARKUP} Street"))
    stations = [dataclasses.replace(station, name=f"{MARKUP} Station") for station in STATIONS]
    with Fleet.create(tmp_path / "markup.db", town, chargers=stations) as fleet:
        for vehicle in (MARKUP, "van-1", "van-2"):
            fleet.set_vehicle(vehicle, type="van")
    # Without its content policy, so that the page's own code has to pass.
    with (
        running("serve", tmp_path / "markup.db") as server,
        opened(browser, link(server, WEST, EAST, vehicle=MARKUP, soc_percent=10), bypass_csp=True) as page,
    ):

        def expect_text(*selectors):
            for selector in selectors:
                expect(page.locator(selector).first).to_contain_text(MARKUP)
            assert page.locator("b, img[src=x]").count() == 0

        expect_text("#vehicle", "#vehicle-text", "#verdict", "#assumed", "#steps")
        assert MARKUP in sheet_text(page)
        for station in (".station.used", ".station:not(.used)"):
            page.locator(f"#map {station}").first.dispatch_event("mouseover")
            expect_text(".leaflet-tooltip")
        page.locator("#map").press("Enter")
        expect_text("#road")
        page.click("#close-road")
        expect_text("#closures")
        field(page, "Start").fill("bold")
        expect_text(".suggestions")
        enter(page, "Start", f"{MARKUP} Lane")
        expect_text("#verdict .fault")

        plan_day(page, JOBS.replace("piano", f"{MARKUP} 1").replace("grocer", f"{MARKUP} 2"))
        page.locator("#map .left-out").dispatch_event("mouseover")
        expect_text("#left-out", ".leaflet-tooltip")
        upload(server.client, log_of(MARKUP)).raise_for_status()
        page.click("#fleet-tab")
        expect_text("#trips", "#report-vehicles")
        drop(
            page, "#fleet-view", {f"{MARKUP}.csv": log_of(f"{MARKUP}2").replace(b",39.7", b",49.7").decode()}
        )
        expect_text("#log-files", "#log-failures li li")


def test_a_page_of_another_origin_gets_nothing(browser, server, new_db):
    attempt = """async ([url, log]) => {
        const read = await fetch(`${url}/v1/status`).then(r => r.text(), () => "blocked");
        for (const body of [log, new Blob([log]), new Blob([log], {type: "text/csv"})])
            for (const mode of ["cors", "no-cors"])
                await fetch(`${url}/v1/trips`, {method: "POST", body, mode}).catch(() => {});
        return read;
    }"""
    with running("serve", new_db) as other, browser.new_context(bypass_csp=True) as context:
        page = context.new_page()
        page.goto(other.url)
        assert page.evaluate(attempt, [server.url, log_of("foreigner").decode()]) == "blocked"
    assert "foreigner" not in server.client.get("/v1/vehicles").text
