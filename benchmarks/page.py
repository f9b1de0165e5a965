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
from harness import print_table
from PIL import Image
from playwright.sync_api import sync_playwright
from service import create_store, serving

from waylore.cli.serve_demo import create_demo_store
from waylore.roads.town import demo_town

ROOT = Path(__file__).parent.parent
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
ROUNDS = 5
USABLE = """() => [".route-line", ".ramp", "#verdict .safe", ".leaflet-tile-loaded"]
    .every(selector => document.querySelector(selector))"""
NEXT_PAINT = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
RECORD = """() => {
    window.frameTimes = [];
    (function note() { frameTimes.push(performance.now()); requestAnimationFrame(note); })();
}"""


def usable_s(page, url):
    page.goto("about:blank")
    page.goto(url)
    page.wait_for_function(USABLE)
    return page.evaluate(NEXT_PAINT) / 1000


def frames_ms(page):
    page.evaluate(RECORD)
    for wheel in (0, -120, -120, -120, 120, 120, 120):
        page.mouse.move(800, 350)
        page.mouse.wheel(0, wheel)
        page.wait_for_timeout(400)
        page.mouse.down()
        page.mouse.move(800 + (300 if wheel > 0 else -300), 450, steps=30)
        page.mouse.up()
    return np.diff(page.evaluate("frameTimes"))


def replanning_ms(page, percent):
    start = time.perf_counter()
    page.fill("#soc", str(percent))
    page.wait_for_function(USABLE)
    return 1000 * (time.perf_counter() - start)


def times(browser, folder):
    rng = np.random.default_rng(0)
    db, places, _ = create_store("porto", folder, rng)
    first, cached = [], []
    with serving(db) as (_, port):
        for _ in range(ROUNDS):
            stops = "&".join("stop={lat},{lon}".format(**place) for place in rng.choice(places, 2))
            context = browser.new_context(**DESKTOP, bypass_csp=True)
            page = context.new_page()
            for results in first, cached:
                results.append(usable_s(page, f"http://127.0.0.1:{port}/#{stops}"))
            if len(first) < ROUNDS:
                context.close()
        replans = [replanning_ms(page, percent) for percent in range(70, 80)]
        frames = frames_ms(page)
    rows = [
        ("Usable, the first visitor after the service starts", f"{first[0]:.1f} s"),
        ("Usable, a browser's first visit", f"{np.median(first[1:]):.1f} s"),
        ("Usable, with the map in the browser's cache", f"{np.median(cached):.1f} s"),
        ("From moving the slider to the new plan", f"{np.median(replans):.0f} ms"),
        (
            "A frame: median, 95th percentile, longest",
            "{:.0f}, {:.0f}, {:.0f} ms".format(*np.percentile(frames, [50, 95, 100])),
        ),
    ]
    print_table(["Porto", "Time"], rows)


def pictures(browser, folder):
    trip = (
        "stop=39.7433,-104.9765&stop=39.7602,-104.9835,5,-20&stop=39.7487,-104.9998"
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
