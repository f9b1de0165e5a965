"""A phone, a keyboard and a screen reader."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.fleet.town import EAST, MIDDLE, WEST
from tests.service.logs import log_of
from tests.service.page.browsers import (
    DESKTOP,
    PHONE,
    drop,
    enter,
    expect_assured,
    field,
    link,
    opened,
    pixel_of,
    planning,
    wait_for_roads,
)
from tests.service.page.days import plan_day


def test_a_trip_is_planned_by_touch(browser, server):
    with opened(browser, server.url + "/", PHONE) as page:
        wait_for_roads(page)
        page.touchscreen.tap(*pixel_of(page, (39.745, -104.99)))
        with planning(page) as first:
            page.touchscreen.tap(*pixel_of(page, (39.752, -104.977)))
        for part in ("#verdict", ".route-line"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)

        address, line = page.url, first[1]["geometry"]["coordinates"]
        halfway = line[len(line) // 2][::-1]
        page.touchscreen.tap(*pixel_of(page, halfway))
        card, chart = (page.locator(part) for part in ("#road", "#map"))
        expect(card).to_contain_text("Times driven")
        assert card.bounding_box()["y"] >= chart.bounding_box()["y"] + chart.bounding_box()["height"] - 1
        page.tap("#road-name")
        page.tap("#road-close")
        expect(card).to_be_hidden()
        assert page.url == address

        page.touchscreen.tap(*pixel_of(page, halfway))
        with planning(page) as second:
            page.tap("#stop-here")
        assert (len(second[0]["via"]), second[0]["destination"]) == (1, first[0]["destination"])
        slider = page.locator("#soc")
        slider.tap(position={"x": 2, "y": 15})
        expect(page.locator("#verdict .fault")).to_be_in_viewport(ratio=0.99)
        page.tap("#verdict button")
        expect_assured(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def tab_to(page, target):
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def test_a_trip_is_planned_by_keyboard_alone(browser, server):
    with opened(browser, server.url + "/") as page:
        keys = page.keyboard
        wait_for_roads(page)
        tab_to(page, field(page, "Start"))
        keys.type("lari")
        expect(page.get_by_role("option", name="Larimer Street")).to_be_visible()
        keys.press("ArrowDown")
        keys.press("Enter")
        tab_to(page, field(page, "Destination"))
        keys.type("broadway & e 17th")
        keys.press("Enter")
        expect(field(page, "Destination")).to_have_value("Broadway & East 17th Avenue")
        expect_assured(page)

        tab_to(page, page.locator("#soc"))
        with planning(page) as exchange:
            keys.press("ArrowRight")
        assert exchange[0]["soc_percent"] == 61
        tab_to(page, page.locator("#map"))
        keys.press("Enter")
        tab_to(page, page.locator("#stop-here"))
        with planning(page) as exchange:
            keys.press("Enter")
        assert len(exchange[0]["via"]) == 1
        expect(page.locator("#map")).to_be_focused()
        tab_to(page, page.locator("#chart"))
        keys.press("End")
        expect(page.locator("#readout")).to_contain_text(f"{exchange[1]['energy_wh'] / 1000:.2f} kWh")

        page.get_by_label("Move destination up").focus()
        keys.press("Enter")
        expect(field(page, "Stop 1")).to_have_value("Broadway & East 17th Avenue")
        expect(page.get_by_label("Move stop 1 up")).to_be_focused()


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_axe_finds_nothing_in_any_view(browser, server, device):
    def check():
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()

    with opened(browser, link(server, WEST, MIDDLE, EAST, vehicle="tiny"), device, bypass_csp=True) as page:
        page.click("#options summary")
        expect_assured(page)
        check()
        page.click("#share-trip")
        expect(page.locator("#share")).to_be_visible()
        check()
        page.keyboard.press("Escape")
        enter(page, "Stop 1", "Street")
        expect(page.locator(".suggestions").get_by_role("option").first).to_be_visible()
        check()
        page.locator("#map").press("Enter")
        page.locator("#map").press("Enter")
        expect(page.locator("#road")).to_be_visible()
        check()
        plan_day(page)
        page.locator("#rounds button").first.click()
        check()
        page.click("#logs-tab")
        drop(page, "#panel", {"known.csv": log_of("van-1").decode(), "notes.txt": "no log"})
        expect(page.locator("#learned")).to_contain_text("1 file not read")
        check()
        page.click("#fleet-tab")
        for part in ("#report-vehicles table", "#trips table"):
            expect(page.locator(part)).to_be_visible()
        check()
