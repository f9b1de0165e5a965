"""Printing results. Names come from users' files, so none may send codes to the terminal."""

import itertools
import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from waylore.fleet.assumptions import Assumed

_ROWS_MEASURED = 5000


def print_json(result: Any) -> None:
    """Print a result, or a dict that holds results."""
    from waylore.fleet.results import document

    print(json.dumps(result, default=document))


def print_json_list(key: str, results: Iterable[Any]) -> None:
    """Print `{key: [...]}` as the results come. Nothing is printed if the first fails."""
    from waylore.fleet.results import document

    opening = before = f"{{{json.dumps(key)}: ["
    for result in results:
        sys.stdout.write(before + json.dumps(document(result)))
        before = ", "
    print(opening * (before is opening) + "]}")


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(text: str) -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: int = 1) -> None:
    """The first `text_columns` are aligned left, and the figures after them right.

    The first rows set the widths, so that a long table is printed as it comes.
    """
    lines = ([printable(cell) for cell in row] for row in itertools.chain([header], rows))
    first = list(itertools.islice(lines, _ROWS_MEASURED))
    widths = [max(map(len, column)) for column in zip(*first, strict=True)]
    for line in itertools.chain(first, lines):
        cells = (
            cell.ljust(width) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def warn_of_rejections(rejections: Iterable[Any]) -> None:
    for each in rejections:
        warn(f"Rejected trip {each.trip!r} of vehicle {each.vehicle!r} in {each.file}: {each.reason}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def kilo(value: float | None, decimals: int = 2) -> str:
    return "" if value is None else f"{value / 1000:,.{decimals}f}"


def minutes(duration_s: float) -> str:
    return f"{duration_s / 60:,.1f}"


def assumed_text(assumed: "Assumed", asked_for: str | None = None) -> str:
    vehicle = assumed.vehicle or "a usual vehicle"
    if assumed.vehicle not in (asked_for, None, "default"):
        vehicle = f"any vehicle of the default type, by the weakest: {vehicle}"
    return (
        f"For {vehicle} with {assumed.battery_kwh:.1f} kWh and "
        f"{assumed.payload_kg:,.0f} kg on board, at {assumed.temperature_c:.0f} C"
    )
