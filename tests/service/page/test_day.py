import math

import pytest
from playwright.sync_api import expect

from tests.service.page.browsers import ASSURANCE, opened, planning, sheet_text
from tests.service.page.days import JOBS, plan_day


def test_dropped_tables_give_rounds_a_timeline_and_what_was_left_out(browser, server):
    with opened(browser, server.url + "/") as page:
        plan = plan_day(page)
        expect(page.locator("#day-verdict")).to_contain_text("3 of 4 jobs in 2 rounds")
        (piano,) = plan["unassigned"]
        expect(page.locator("#left-out")).to_contain_text(f"piano{piano['reason']}")
        expect(page.locator("#map .left-out")).to_be_visible()
        for lane, each in zip(page.locator("button.lane").all(), plan["rounds"], strict=True):
            ends = f"{each['start_soc_percent']:.0f}% → {math.floor(each['arrival_soc_percent'])}%"
            expect(lane).to_contain_text(ends)
            expect(lane.locator(".job")).to_have_count(len(each["jobs"]))
        assert all(job in sheet_text(page) for job in ("bakery", "florist", "grocer"))

        shown = page.locator("#rounds").inner_text()
        page.route("**/v1/plan", lambda route: route.abort())
        page.reload()
        expect(page.locator("#rounds")).to_have_text(shown, use_inner_text=True)


def test_a_round_is_handed_on(browser, server):
    with opened(browser, server.url + "/") as page:
        first = plan_day(page)["rounds"][0]
        page.locator("button.lane").first.click()
        expect(page.locator("#map .pin.job")).to_have_count(len(first["jobs"]))
        with page.expect_download() as saved:
            page.locator("#rounds").get_by_role("button", name="GPX").click()
        assert all(f"<name>{job}</name>" in saved.value.path().read_text() for job in first["jobs"])
        with planning(page) as exchange:
            page.get_by_role("button", name="Open as a trip").click()
        trip = exchange[1]
        assert trip["assumed"] == pytest.approx(first["assumed"], abs=0.1)
        for ours, theirs in zip(trip["waypoints"], first["waypoints"], strict=True):
            assert (ours["lat"], ours["lon"]) == pytest.approx((theirs["lat"], theirs["lon"]), abs=1e-6)
        for ours, theirs in zip(trip["legs"], first["legs"], strict=True):
            assert ours["payload_kg"] == theirs["payload_kg"]
            assert ours["stop_s"] == pytest.approx(theirs["stop_s"], abs=3)
            assert ours["duration_s"] == pytest.approx(theirs["duration_s"], abs=60)


def test_a_plan_says_when_the_store_has_changed_since(browser, server):
    with opened(browser, server.url + "/") as page:
        plan_day(page)
        expect(page.locator("#day-verdict")).to_contain_text(ASSURANCE)
        server.client.put("/v1/vehicles/bought", json={"battery_kwh": 40}).raise_for_status()
        expect(page.locator("#day-verdict")).to_contain_text("The store has changed")
        assert ASSURANCE not in page.locator("#panel").inner_text() + sheet_text(page)
        page.get_by_role("button", name="Plan again").click()
        expect(page.locator("#day-verdict")).to_contain_text(ASSURANCE)


def test_a_bad_table_is_named_with_its_fault(browser, server):
    with opened(browser, server.url + "/") as page:
        plan_day(page, JOBS.replace("09:00", "soon"))
        for part in ("monday.csv", "soon"):
            expect(page.locator("#day-verdict .fault")).to_contain_text(part)
