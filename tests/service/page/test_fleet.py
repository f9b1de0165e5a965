from playwright.sync_api import expect

from tests.service.logs import log_of, samples_of
from tests.service.page.browsers import opened
from tests.service.servers import counts, upload


def test_the_view_gives_the_reports_answers(browser, server):
    kept = ("vehicle", "time", "lat", "lon")
    positions = [{name: row[name] for name in kept} for row in samples_of(log_of("diesel", 2))]
    assert counts(server.client.post("/v1/trips", json={"samples": positions})) == (2, 0, 0)
    with opened(browser, server.url + "/#view=fleet") as page:
        expect(page.locator("#report-accuracy .answer")).to_be_visible()
        with page.expect_response("**/v1/report?*temperature_c=-10*") as answered:
            page.locator("#report-fields").get_by_label("Temperature").fill("-10")
        report = answered.value.json()
        driven = [vehicle for vehicle in report["vehicles"] if vehicle["trips"]]
        month, days = report["months"][-1], report["electrification"]
        expect(page.locator("#report-accuracy")).to_contain_text(f"off by {month['energy_error']:.0%}")
        expect(page.locator("#report-electrification")).to_contain_text("at \u221210 °C")
        expect(page.locator("#report-electrification .answer")).to_contain_text(
            f"{days['share_fitting']:.0%}"
        )
        expect(page.locator("#report-vehicles tbody tr")).to_have_count(len(driven))
        with page.expect_download() as saved:
            page.click("#save-report")
        assert "van-1" in saved.value.path().read_text()


def test_one_trip_is_erased_after_asking(browser, server):
    def stored():
        return [trip["id"] for trip in server.client.get("/v1/trips?vehicle=private").json()["trips"]]

    assert counts(upload(server.client, log_of("private", 2))) == (2, 0, 0)
    older, newer = stored()
    with opened(browser, server.url + "/#view=fleet") as page:
        page.select_option("#trips-vehicle", "private")
        erase = page.locator("#trips").get_by_role("button")
        expect(erase).to_have_count(2)
        erase.first.click()
        page.click("#question-no")
        assert stored() == [older, newer]
        erase.first.click()
        page.click("#question-yes")
        expect(erase).to_have_count(1)
        assert stored() == [older]
