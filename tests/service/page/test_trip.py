"""Planning a trip, keeping it, and handing it on."""

import math
import re
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.fleet.town import EAST, MIDDLE, WEST
from tests.service.page.browsers import (
    enter,
    expect_assured,
    expect_refused,
    field,
    link,
    opened,
    pixel_of,
    planning,
    sheet_text,
    wait_for_roads,
)
from tests.service.servers import place, running
from waylore.fleet.fleet import Fleet

MORNING = "2025-02-03T08:00"


def test_two_clicks_give_the_route_of_the_api(browser, server):
    with opened(browser, server.url + "/") as page:
        wait_for_roads(page)
        page.mouse.click(*pixel_of(page, (39.745, -104.99)))
        with planning(page) as exchange:
            page.mouse.click(*pixel_of(page, (39.757, -104.977)))
        asked, route = exchange
        assert asked["origin"] == pytest.approx({"lat": 39.745, "lon": -104.99}, abs=2e-4)
        assert asked["explore"] is False
        expect(page.locator(".figure").first).to_have_text(f"{route['energy_wh'] / 1000:.2f}kWh")
        expect(page.locator("#steps li").first).to_contain_text(route["steps"][0]["instruction"])
        for drawn in (".route-line", "#chart .band", "#chart .charge", "#chart .ground"):
            expect(page.locator(drawn)).to_be_visible()
        page.click("#clear")
        expect_refused(page, "Set the start")
        expect(page.locator("#profile")).to_be_hidden()


def test_stops_are_typed_reordered_and_removed(browser, server):
    with opened(browser, link(server, WEST, EAST, departure=MORNING)) as page:
        page.click("#add-stop")
        expect(field(page, "Stop 1")).to_be_focused()
        expect_refused(page, "Set stop 1")
        enter(page, "Stop 1", MIDDLE)
        page.get_by_label("Time at stop 1").fill("10")
        expect_assured(page)
        with planning(page) as exchange:
            page.get_by_label("Load change at stop 1").fill("-40")
        asked, route = exchange
        assert asked["via"] == [{**place(MIDDLE), "stop_s": 600, "load_change_kg": -40}]
        for row, leg in zip(page.locator("#stops .facts").all()[1:], route["legs"], strict=True):
            percent = math.floor(leg["arrival_soc_percent"])
            expect(row).to_contain_text(f"Arrives {leg['arrival'][11:16]} with {percent}%")

        with planning(page) as exchange:
            page.get_by_label("Move stop 1 down").click()
        assert exchange[0]["destination"] == place(MIDDLE)
        assert exchange[0]["via"] == [{**place(EAST), "stop_s": 0, "load_change_kg": 0}]
        with planning(page) as exchange:
            page.get_by_label("Remove stop 1").click()
        assert (exchange[0]["via"], exchange[0]["destination"]) == ([], place(MIDDLE))


def test_a_trip_outlasts_reload_and_back_and_no_server_sees_its_address(browser, server):
    with opened(browser, link(server, WEST, EAST, departure=MORNING)) as page:
        urls = []
        page.on("request", lambda sent: urls.append(sent.url.partition("#")[0]))
        page.click("#options summary")
        page.get_by_role("checkbox", name="Motorways").check()
        page.get_by_label("Delay allowed").fill("25")
        expect_assured(page)
        with planning(page) as first:
            page.fill("#soc", "47")
        assert (first[0]["avoid"], first[0]["max_delay_percent"]) == (["motorway"], 25)
        expect(page).to_have_url(re.compile("soc_percent=47"))
        with planning(page) as reloaded:
            page.reload()
        assert reloaded == first
        with planning(page) as moved:
            enter(page, "Destination", MIDDLE)
        assert moved[0]["destination"] == place(MIDDLE)
        with planning(page) as back:
            page.go_back()
        assert back == first
    assert not [url for url in urls if "39.7" in url]


def test_the_gpx_file_and_the_sheet_hold_the_plan_on_the_screen(browser, server):
    with opened(browser, link(server, WEST, MIDDLE, EAST, vehicle="tiny", soc_percent=90)) as page:
        expect_assured(page)
        with planning(page) as exchange:
            page.fill("#soc", "40")
        route = exchange[1]
        with page.expect_download() as saved:
            page.click("#save-trip")
        gpx = ElementTree.parse(saved.value.path())
        points = [[float(each.get("lon")), float(each.get("lat"))] for each in gpx.iterfind(".//{*}trkpt")]
        assert points == [pytest.approx(each) for each in route["geometry"]["coordinates"]]
        sheet = sheet_text(page)
        assert route["stops"]
        for stop in route["stops"]:
            assert f"Charge to {stop['target_percent']}%" in sheet
        assert all(step["instruction"] in sheet for step in route["steps"])
        assert "Add a stop" not in sheet


def test_a_drivers_link_carries_the_read_token_and_never_the_other(browser, new_db):
    token, read_token = "correct-horse-battery-staple", "only-plans-and-reads"
    with running("serve", new_db, token=token, read_token=read_token) as server:
        with opened(browser, link(server, WEST, EAST, soc_percent=55, departure=MORNING)) as page:
            page.fill("#token", "wrong")
            page.press("#token", "Enter")
            expect(page.locator("#token-fault")).to_contain_text("does not know that token")
            with planning(page) as dispatchers:
                page.fill("#token", token)
                page.press("#token", "Enter")
            page.click("#share-trip")
            expect(page.locator("#share")).to_be_visible()
            address = page.input_value("#link")
        assert token not in address
        assert read_token in address.partition("#")[2]
        with opened(browser, address) as page:
            expect_assured(page)
            assert read_token not in page.url
            with planning(page) as drivers:
                page.reload()
            assert drivers == dispatchers
            expect(page.locator("#logs-tab")).to_be_hidden()
            with page.expect_download():
                page.click("#save-trip")


def test_too_little_charge_offers_a_start_that_does(browser, server):
    with opened(browser, link(server, (39.757, -104.987), WEST, soc_percent=5)) as page:
        expect_refused(page, "kWh is missing")
        page.click("#verdict button")
        expect_assured(page)


def test_a_pin_far_from_its_road_says_so(browser, server):
    with opened(browser, link(server, MIDDLE, EAST)) as page:
        expect_assured(page)
        expect(page.locator("#panel")).not_to_contain_text("from the road")
        with planning(page) as exchange:
            enter(page, "Destination", (39.738, -104.98))
        away_m = exchange[1]["waypoints"][-1]["distance_m"]
        assert away_m > 150
        for where in ("#verdict", "#stops li:last-child"):
            expect(page.locator(where)).to_contain_text(f"{round(away_m, -1):.0f} m from the road")


def test_a_name_in_several_places_is_offered_as_a_choice(browser, public_data, tmp_path):
    Fleet.create(tmp_path / "l.db", public_data / "osm/liechtenstein.osm.pbf", flat=True).close()
    with running("serve", tmp_path / "l.db") as server, opened(browser, server.url + "/") as page:
        enter(page, "Start", "dorfstr.")
        expect_refused(page, "is in several places")
        expect(page.locator(".suggestions").get_by_role("option")).to_have_count(3)
        expect(page.locator("#map .choice")).to_have_count(3)
        page.locator(".suggestions").get_by_role("option").nth(1).click()
        expect(field(page, "Start")).to_have_value("Dorfstrasse")
        expect_refused(page, "Set the destination")


def test_the_reach_grows_with_the_charge(browser, server):
    with opened(browser, link(server, MIDDLE, vehicle="tiny", soc_percent=30, reach="one-way")) as page:
        expect(page.locator("#reach-text")).to_contain_text("one way")
        small = page.locator("#reach-text").inner_text()
        with page.expect_response("**/v1/reach") as answered:
            page.fill("#soc", "80")
        farthest_km = answered.value.json()["features"][0]["properties"]["farthest_m"] / 1000
        expect(page.locator("#reach-text")).to_contain_text(f"Reaches {farthest_km:.1f} km")
        assert page.locator("#reach-text").inner_text() != small
        expect(page.locator(".reach-area")).to_be_visible()


def test_a_road_is_closed_by_pointing_at_it(browser, server):
    with opened(browser, link(server, WEST, EAST)) as page:
        expect_assured(page)
        with planning(page) as before:
            page.fill("#soc", "70")
        line = before[1]["geometry"]["coordinates"]
        lon, lat = line[len(line) // 2]
        wait_for_roads(page)
        page.mouse.click(*pixel_of(page, (lat, lon)))
        expect(page.locator("#road-facts")).to_contain_text("Times driven")
        with planning(page) as closed:
            page.click("#close-road")
        (entry,) = server.client.get("/v1/traffic").json()["traffic"]
        assert {*entry["edges"]} & {*before[1]["edges"]}
        assert not {*entry["edges"]} & {*closed[1]["edges"]}
        page.click("#closures summary")
        with planning(page) as reopened:
            page.get_by_role("button", name="Reopen ").click()
        assert reopened[1]["edges"] == before[1]["edges"]


COLOURED_PIXELS = """() => {
    let count = 0;
    for (const tile of document.querySelectorAll(".leaflet-tile-pane canvas")) {
        const data = tile.width ? tile.getContext("2d").getImageData(0, 0, tile.width, tile.height).data : [];
        for (let i = 0; i < data.length; i += 4) {
            const red = data[i], green = data[i + 1], blue = data[i + 2];
            count += data[i + 3] > 200 && Math.max(red, green, blue) - Math.min(red, green, blue) > 60;
        }
    }
    return count;
}"""


def test_only_roads_that_were_driven_get_a_colour(browser, server, new_db):
    with opened(browser, server.url + "/") as page:
        wait_for_roads(page)
        for label, title in (("Energy", "Wh/km"), ("Surprise", "minus physics"), ("Driven", "Times driven")):
            page.get_by_role("radio", name=label).check()
            expect(page.locator("#legend")).to_contain_text(title)
            assert page.evaluate(COLOURED_PIXELS) > 1000
    with running("serve", new_db) as untaught, opened(browser, untaught.url + "/") as page:
        wait_for_roads(page)
        page.get_by_role("radio", name="Surprise").check()
        expect(page.locator("#legend")).to_have_text("No road has been driven yet.")
        assert page.evaluate(COLOURED_PIXELS) == 0
        page.mouse.click(*pixel_of(page, MIDDLE), button="right")
        expect(page.locator("#road-facts")).to_contain_text("never")
