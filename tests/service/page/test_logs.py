from playwright.sync_api import expect

from tests.service.logs import fleet_log, log_of
from tests.service.page.browsers import drop, opened


def test_a_folder_is_learned_and_its_results_stay_when_more_is_dropped(browser, server, tmp_path):
    (tmp_path / "march/week 1").mkdir(parents=True)
    (tmp_path / "march/week 1/a.csv").write_bytes(log_of("folder-a", 2))
    (tmp_path / "march/b.csv").write_bytes(log_of("folder-b"))
    (tmp_path / "march/.DS_Store").write_bytes(b"\0")
    (tmp_path / "april/deep").mkdir(parents=True)
    (tmp_path / "april/deep/c.csv").write_bytes(log_of("folder-c"))
    with opened(browser, server.url + "/#view=logs") as page:
        before = server.client.get("/v1/status").json()["trips"]
        page.set_input_files("#log-folder", tmp_path / "march")
        expect(page.locator("#learned")).to_have_text("2 files: 3 trips learned.")

        page.click("#trip-tab")
        # Only the browser itself can drop a folder.
        browser_input = page.context.new_cdp_session(page)
        data = {"items": [], "files": [str(tmp_path / "april")], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            browser_input.send("Input.dispatchDragEvent", {"type": kind, "x": 700, "y": 400, "data": data})
        expect(page.locator("#learned")).to_have_text("3 files: 4 trips learned.")
        names = page.locator("#log-files strong").all_inner_texts()
        assert sorted(names) == ["april/deep/c.csv", "march/b.csv", "march/week 1/a.csv"]
        expect(page.locator("#summary")).to_contain_text(f"{before + 4} trips learned")


def test_failures_come_first_by_cause_and_none_is_cut_off(browser, server):
    abroad = fleet_log("abroad", 7).replace(b",39.7", b",49.7").decode()
    files = {
        "good.csv": log_of("good").decode(),
        "abroad.csv": abroad,
        "a.txt": "x,y\n1,2",
        "b.txt": "x,y\n3,4",
    }
    with opened(browser, server.url + "/#view=logs") as page:
        drop(page, "#map", files)
        expect(page.locator("#learned")).to_have_text(
            "4 files: 1 trip learned, 28 rejected. 2 files not read."
        )
        expect(page.locator("#log-failures summary")).to_have_text(
            ["2 files not read", "28 trips rejected: outside the map"]
        )
        page.get_by_text("28 trips rejected").click()
        expect(page.locator("#log-failures .warning li")).to_have_count(28)
        assert page.locator("#log-files strong").all_inner_texts() == [
            "a.txt",
            "b.txt",
            "abroad.csv",
            "good.csv",
        ]


def test_a_log_that_did_not_get_through_can_be_sent_again(browser, server):
    with opened(browser, server.url + "/#view=logs") as page:
        page.route("**/v1/trips", lambda route: route.abort(), times=1)
        drop(page, "#map", {"late.csv": log_of("").decode()})
        page.fill("#log-vehicle", "late & lost")
        page.get_by_role("button", name="Send again").click()
        expect(page.locator("#learned")).to_have_text("1 file: 1 trip learned.")
        expect(page.locator("#log-failures")).to_be_empty()
    assert len(server.client.get("/v1/trips", params={"vehicle": "late & lost"}).json()["trips"]) == 1
