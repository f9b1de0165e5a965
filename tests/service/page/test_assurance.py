"""The page never shows an assurance that is stale or false."""

import math
import re

import pytest
from playwright.sync_api import expect

from tests.fleet.town import EAST, MIDDLE, WEST
from tests.service.page.browsers import (
    ASSURANCE,
    DESKTOP,
    PHONE,
    enter,
    expect_assured,
    expect_refused,
    field,
    link,
    opened,
    planning,
    sheet_text,
    wait_for_roads,
)
from tests.service.servers import running
from waylore.fleet.fleet import Fleet


def test_a_date_without_a_time_is_named_though_the_options_are_folded(browser, server):
    with opened(browser, link(server, WEST, EAST), locale="en-US") as page:
        expect_assured(page)
        page.click("#options summary")
        page.get_by_label("Departure").press_sequentially("02032025")
        page.click("#options summary")
        page.fill("#soc", "2")
        expect_refused(page, "Departure needs a date and a time.")
        assert ASSURANCE not in sheet_text(page)
        page.get_by_role("button", name="Show the field").click()
        expect(page.get_by_label("Departure")).to_be_focused()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reserve_percent": "ten"}, "Reserve must be a number from 0 to 99."),
        ({"soc_percent": 140}, "Starting charge must be a number from 0 to 100."),
        ({"vehicle": "sold"}, "sold"),
    ],
)
def test_a_link_with_a_bad_option_is_refused(browser, server, options, message):
    with opened(browser, link(server, WEST, EAST, **options)) as page:
        expect_refused(page, message)


def test_a_wrong_street_stays_an_error_when_the_slider_moves(browser, server):
    with opened(browser, link(server, WEST, EAST)) as page:
        expect_assured(page)
        enter(page, "Destination", "1st Street")  # The town has a 21st and a 31st.
        expect_refused(page, "No street is called “1st Street”")
        page.fill("#soc", "80")
        expect(page.locator("#soc-text")).to_have_text("80%")
        expect_refused(page, "No street is called “1st Street”")
        enter(page, "Destination", "E 17th Ave")
        expect(field(page, "Destination")).to_have_value("East 17th Avenue")
        expect_assured(page)


def test_a_battery_changed_by_the_command_line_gives_a_new_plan(browser, server, taught_db, waylore):
    waylore("vehicles", taught_db, "swapped", "--type", "car", "--battery-kwh", 50)
    with opened(browser, link(server, WEST, EAST, vehicle="swapped", soc_percent=50)) as page:
        expect(page.locator("#verdict")).to_contain_text(f"Over 99.9% {ASSURANCE}, with no charging")
        waylore("vehicles", taught_db, "swapped", "--battery-kwh", 1.2)
        expect(page.locator("#verdict")).to_contain_text("if it charges at")
        expect(page.locator("#assumed")).to_contain_text("swapped with 1.2 kWh")


def test_a_charge_target_is_rounded_up_here_and_in_the_command_line(browser, server, taught_db, waylore):
    with opened(browser, link(server, WEST, EAST, soc_percent=50, departure="2025-02-03T08:00")) as page:
        expect_assured(page)
        with planning(page) as exchange:
            page.fill("#soc", "11")
        (stop,) = exchange[1]["stops"]
        target = math.ceil(stop["departure_soc_percent"])
        assert target - stop["departure_soc_percent"] > 0
        arrival, shown = map(int, re.findall(r"(\d+)%", page.locator(".charges strong").inner_text()))
        assert arrival < shown == target
    ends = ("--from", "{},{}".format(*WEST), "--to", "{},{}".format(*EAST))
    options = ("--soc-percent", 11, "--departure", "2025-02-03T08:00", "--no-explore")
    assert f"to {target}%" in waylore("route", taught_db, *ends, *options).out


def test_a_blank_temperature_shows_what_was_assumed(browser, server):
    with opened(browser, link(server, WEST, EAST)) as page:
        with planning(page) as exchange:
            page.reload()
        assumed = f"{exchange[1]['assumed']['temperature_c']:.0f}".replace("-0", "0").replace("-", "\u2212")
        expect(page.locator("#assumed")).to_contain_text(f"at {assumed} °C")
        placeholder = page.locator("#trip-fields [name=temperature_c]").get_attribute("placeholder")
        assert placeholder == f"{assumed} (assumed)"


def test_the_chart_ends_at_the_headline_after_a_descent_from_full(browser, public_data, tmp_path):
    heights = public_data / "elevation/N42E001.hgt.zip"
    Fleet.create(tmp_path / "a.db", public_data / "osm/andorra.osm.pbf", elevation=heights).close()
    envalira, canillo = (42.5401, 1.7197), (42.5669, 1.6005)
    with (
        running("serve", tmp_path / "a.db") as server,
        opened(browser, link(server, envalira, canillo, soc_percent=100)) as page,
    ):
        expect_assured(page)
        page.hover("#chart", position={"x": page.locator("#chart").bounding_box()["width"] - 5, "y": 50})
        headline = page.locator(".figure").first.inner_text().removesuffix("kWh")
        assert float(headline) >= 0
        expect(page.locator("#readout")).to_contain_text(f"· {headline} kWh")


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_four_stops_are_named_beside_the_assurance_with_the_options_open(browser, server, device):
    places = (WEST, EAST, WEST, EAST, WEST, EAST, MIDDLE)
    with opened(browser, link(server, *places, vehicle="tiny", soc_percent=50), device) as page:
        page.click("#options summary")
        expect_assured(page)
        stops = page.locator("#verdict .charges li")
        assert stops.count() >= 4
        for part in (page.locator("#verdict strong").first, *stops.all()[:4]):
            expect(part).to_be_in_viewport(ratio=0.99)


def test_another_store_on_the_same_port_brings_its_own_map(browser, new_db, public_data, tmp_path):
    Fleet.create(tmp_path / "oakland.db", public_data / "osm/west-oakland.osm.bz2", flat=True).close()
    names = "async () => (await import('./page/state.js')).state.roads.value?.name ?? []"
    with running("serve", new_db) as first, opened(browser, link(first, WEST, EAST)) as page:
        expect_assured(page)
        wait_for_roads(page)
        assert "Larimer Street" in page.evaluate(names)
        first.stop()
        expect(page.locator("#outage")).to_contain_text("cannot be reached")
        with running("serve", tmp_path / "oakland.db", port=first.url.rpartition(":")[2]) as second:
            expected = second.client.get("/v1/roads").json()["name"]
            with page.expect_response("**/v1/roads") as answered:
                expect(page.locator("#outage")).to_be_empty()
            answered.value.finished()
            expect(page.locator("#verdict .fault")).to_contain_text("road")
            wait_for_roads(page)
            assert page.evaluate(names) == expected
            page.reload()  # The browser's cache must not bring the old one back.
            wait_for_roads(page)
            assert page.evaluate(names) == expected


def test_a_cut_network_withdraws_the_assurance_until_it_is_back(browser, server):
    with opened(browser, link(server, WEST, EAST)) as page:
        expect_assured(page)
        page.context.set_offline(True)
        expect(page.locator("#verdict")).to_contain_text("cannot be checked")
        expect(page.locator("#print-trip")).to_be_disabled()
        page.fill("#soc", "33")
        expect_refused(page, "cannot be reached")
        with planning(page) as exchange:
            page.context.set_offline(False)
        assert exchange[0]["soc_percent"] == 33
        expect(page.locator("#outage")).to_be_empty()


def test_a_request_that_hangs_times_out_and_is_sent_again(browser, server):
    with opened(browser, link(server, WEST, EAST)) as page:
        page.clock.install()
        page.reload()
        expect_assured(page)
        page.route("**/v1/routes", lambda _: None)
        with page.expect_request("**/v1/routes"):
            page.fill("#soc", "34")
        expect(page.locator("#verdict")).to_have_text("Planning…")
        page.clock.fast_forward(31_000)
        expect_refused(page, "did not answer within 30 s")
        page.unroute("**/v1/routes")
        page.clock.fast_forward(31_000)
        expect_assured(page)


def test_an_answer_from_a_worker_that_lags_is_not_shown(browser, server):
    def from_the_past(route):
        answer = route.fetch()
        route.fulfill(response=answer, headers=answer.headers | {"waylore-revision": "0"})

    with opened(browser, link(server, WEST, EAST)) as page:
        expect_assured(page)
        page.route("**/v1/routes", from_the_past)
        page.fill("#soc", "35")
        expect_refused(page, "catching up")
