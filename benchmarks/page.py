"""The page in Chromium: how soon it is usable on Porto, and how smoothly its map moves.

    WAYLORE_DATA=... python benchmarks/page.py      # the times
    python benchmarks/page.py pictures              # docs/images, from the demo

The page is usable once it has drawn the roads in their colours and the route of the link that it was opened
with. Frames are timed while the map is dragged and zoomed, and Chromium draws without a GPU.
"""

import io
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from harness import print_table
from PIL import Image
from playwright.sync_api import sync_playwright
from service import create_store, serving

from waylore.cli.serve_demo import create_demo_store
from waylore.roads.town import demo_town

ROOT = Path(__file__).parent.parent
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
ROUNDS = 4
USABLE = """() => [".route-line", ".ramp", "#verdict .safe", ".leaflet-tile-loaded"]
    .every(selector => document.querySelector(selector))"""
NEXT_PAINT = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
RECORD = """() => {
    window.frameTimes = [];
    (function note() { frameTimes.push(performance.now()); requestAnimationFrame(note); })();
}"""


def processor_s():
    """Of the browser's processes and the server together."""
    children = psutil.Process().children(recursive=True)
    return {child.pid: sum(child.cpu_times()[:2]) for child in children if child.name() != "node"}


def timed(action, *arguments):
    """Seconds on the clock, and seconds of the processor."""
    before, start = processor_s(), time.perf_counter()
    action(*arguments)
    clock_s = time.perf_counter() - start
    return clock_s, sum(seconds - before.get(pid, 0) for pid, seconds in processor_s().items())


def wait_until_usable(page):
    page.wait_for_function(USABLE, timeout=120_000)
    page.evaluate(NEXT_PAINT)


def visit(page, url):
    page.goto(url)
    wait_until_usable(page)


def replan(page, percent):
    page.fill("#soc", str(percent))
    wait_until_usable(page)


def move_map(page):
    page.evaluate(RECORD)
    for wheel in (-120, -120, 120, 120):
        page.mouse.move(800, 350)
        page.mouse.wheel(0, wheel)
        page.wait_for_timeout(400)
        page.mouse.down()
        page.mouse.move(800 + (300 if wheel > 0 else -300), 450, steps=30)
        page.mouse.up()


def times(browser, folder):
    rng = np.random.default_rng(0)
    db, places, _ = create_store("porto", folder, rng)
    first, cached = [], []
    with serving(db) as (_, port):
        for _ in range(ROUNDS):
            stops = "&".join("stop={lat},{lon}".format(**place) for place in rng.choice(places, 2))
            page = browser.new_page(**DESKTOP, bypass_csp=True)
            for results in first, cached:
                page.goto("about:blank")
                results.append(timed(visit, page, f"http://127.0.0.1:{port}/#{stops}"))
            if len(first) < ROUNDS:
                page.close()
        replans = [timed(replan, page, percent) for percent in range(70, 75)]
        _, moving_s = timed(move_map, page)
        frames_ms = np.diff(page.evaluate("frameTimes"))
    rows = {
        "Usable, for the first visitor after the service starts": first[:1],
        "Usable, on a browser's first visit": first[1:],
        "Usable, with the map in the browser's cache": cached,
        "From moving the slider to the new plan": replans,
    }
    medians = [(name, *(f"{s:.2f}" for s in np.median(each, axis=0))) for name, each in rows.items()]
    print_table(["Porto", "Clock, s", "Processor, s"], medians)
    median, high, longest = np.percentile(frames_ms, [50, 95, 100])
    print(f"A frame takes {median:.0f} ms, {high:.0f} at the 95th percentile and {longest:.0f} at most,")
    print(
        f"and {1000 * moving_s / len(frames_ms):.0f} ms of the processor. Load: {psutil.getloadavg()[0]:.1f}."
    )


def pictures(browser, folder):
    trip = (
        "stop=39.7433,-104.9765&stop=39.7602,-104.9835,5,-20&stop=39.7487,-104.9965"
        "&vehicle=short-range-van&soc_percent=24&departure=2025-05-06T08:00"
    )

    def picture(page, ready):
        page.wait_for_selector(ready, timeout=120_000)
        page.mouse.move(0, 0)
        page.wait_for_timeout(1500)
        return Image.open(io.BytesIO(page.screenshot())).convert("RGB")

    def show_day(page):
        page.click("#day-tab")
        for kind in ("jobs", "shifts"):
            page.set_input_files(f"#{kind}", ROOT / f"examples/town-{kind}.csv")
        return picture(page, "#rounds li")

    with serving(create_demo_store(demo_town(), folder)) as (_, port):
        page, phone = (browser.new_page(**device) for device in (DESKTOP, PHONE))
        for each in page, phone:
            each.goto(f"http://127.0.0.1:{port}/#{trip}")
        taken = {"map": picture(page, "#verdict .safe"), "day": show_day(page)}
        page.click("#fleet-tab")
        taken["fleet"] = picture(page, ".answer")
        screens = [picture(phone, "#verdict .safe")]
        phone.tap("#map", position={"x": 200, "y": 200})
        screens += [picture(phone, "#road"), show_day(phone)]
    taken["phone"] = Image.new("RGB", (3 * 390 + 2 * 30, 720), "white")
    for index, screen in enumerate(screens):
        taken["phone"].paste(screen, (420 * index, 0))
    for name, image in taken.items():
        image.save(ROOT / f"docs/images/{name}.png", optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        (pictures if sys.argv[1:] == ["pictures"] else times)(browser, Path(folder))
