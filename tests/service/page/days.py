"""A small day in the town."""

from playwright.sync_api import expect

from tests.service.page.browsers import drop

JOBS = """id;lat;lon;stop_s;load_kg;earliest;latest
bakery;39.7437;-104.979;300;40;;
florist;39.757;-104.987;600;10;09:00;10:00
grocer;39.76;-104.978;300;80;;
piano;39.748;-104.99;300;900;;
"""
SHIFTS = """vehicle,lat,lon,start,end,soc_percent,capacity_kg
van-1,39.75,-104.98,08:00,12:00,80,100
van-2,39.75,-104.98,08:30,12:00,60,100
"""


def plan_day(page, jobs=JOBS):
    """Returns the service's answer."""
    page.click("#day-tab")
    page.click("#day-fields summary")
    page.get_by_label("Search time").fill("0.3")
    with page.expect_response("**/v1/plan") as answered:
        drop(page, "#map", {"monday shifts.csv": SHIFTS, "monday.csv": jobs})
    expect(page.locator("#day-verdict")).not_to_contain_text("Planning")
    return answered.value.json()
