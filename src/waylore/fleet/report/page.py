"""A report as one HTML file, which holds its own styles and charts and loads nothing."""

import math
from datetime import datetime
from importlib import resources

import jinja2

from waylore.fleet.report.results import FleetReport

SURE = 0.95
"""From this probability on, the page says that a vehicle uses more, or less."""


def _percent(share: float | None, digits: int = 0) -> str:
    if share is None:
        return "\N{EN DASH}"
    # Never round a share that misses some days up to all of them.
    return f">{100 - 10**-digits:g}%" if 1 > share >= 1 - 0.005 / 10**digits else f"{share:.{digits}%}"


def _signed(percent: float | None) -> str:
    return (
        "\N{EN DASH}" if percent is None else f"{round(percent, 1) + 0:+.1f}%".replace("-", "\N{MINUS SIGN}")
    )


def _ticks(most: float) -> list[float]:
    """Round numbers from 0 up to the first that is at least `most`."""
    most = max(most, 1e-3)
    unit = 10 ** math.floor(math.log10(most / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 6 >= most)
    return [round(step * index, 6) for index in range(math.ceil(most / step) + 1)]


def render_page(report: FleetReport) -> str:
    templates = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {
        "percent": _percent,
        "signed": _signed,
        "ticks": _ticks,
        "number": lambda value, digits=0: "\N{EN DASH}" if value is None else f"{value:,.{digits}f}",
        "counted": lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
        "month": lambda text: f"{datetime.strptime(text, '%Y-%m'):%b %Y}",
    }
    source = (resources.files("waylore.fleet.report") / "page.html").read_text(encoding="utf-8")
    return templates.from_string(source).render(**vars(report), sure=SURE)
