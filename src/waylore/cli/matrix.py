"""`waylore matrix`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from waylore.cli import options
from waylore.cli.options import open_fleet, parse_point
from waylore.cli.output import counted, kilo, minutes, print_json, print_table, say
from waylore.cli.requests import takes
from waylore.errors import InputError
from waylore.routing.request import CostOptions, Point

if TYPE_CHECKING:
    from waylore.fleet.matrices import MatrixResult

_COLUMNS = ("duration_s", "length_m", "energy_wh", "sd_wh")
_Table = Annotated[
    Path | None, Argument(help="A table of places: lat, lon and perhaps id.", show_default=False)
]


class _Places(NamedTuple):
    names: list[str]
    points: list[Point]


@takes(CostOptions)
def command(
    db: options.Db,
    request: CostOptions,
    origins: _Table = None,
    destinations: _Table = None,
    starts: Annotated[
        list[str] | None,
        Option("--from", metavar="LAT,LON", help="An origin, in place of a table. Repeat it."),
    ] = None,
    ends: Annotated[
        list[str] | None, Option("--to", metavar="LAT,LON", help="A destination. Default: the origins.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write a .csv file, with a row per pair.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Time, length and energy from each of many places to each."""
    if not (rows := _places(origins, starts, "--from")):
        raise InputError("Give a table of places, or --from LAT,LON for each.")
    columns = _places(destinations, ends, "--to") or rows
    with open_fleet(db) as fleet:
        matrix = fleet.matrix(rows.points, columns.points, **vars(request))
        if out is not None:
            fleet.write_table(("origin", "destination", *_COLUMNS), _cells(matrix, rows, columns), out)
    if as_json:
        print_json(matrix)
    elif out is not None:
        say(f"Wrote {counted(matrix.length_m.size, 'pair')} to {out}.")
    else:
        lines = (
            (
                start,
                end,
                *(("no route", "", "", "") if s is None else (minutes(s), kilo(m), kilo(wh), kilo(sd))),
            )
            for start, end, s, m, wh, sd in _cells(matrix, rows, columns)
        )
        print_table(("from", "to", "min", "km", "kWh", "sd kWh"), lines, text_columns=2)


def _places(path: Path | None, texts: list[str] | None, flag: str) -> _Places | None:
    if path is None:
        return _Places(texts, [parse_point(text, flag) for text in texts]) if texts else None
    if texts:
        raise InputError(f"Give either a table or {flag}, not both.")
    from waylore.files.tables import open_table

    with open_table(path, ("id", "lat", "lon")) as table:
        table.require("lat", "lon")
        points = list(zip(table.numbers("lat").tolist(), table.numbers("lon").tolist(), strict=True))
        names = table.labels("id").tolist() if "id" in table else [str(n + 1) for n in range(len(points))]
    return _Places(names, points)


def _cells(matrix: "MatrixResult", rows: _Places, columns: _Places) -> Iterator[tuple[Any, ...]]:
    for row, start in enumerate(rows.names):
        figures = (getattr(matrix, name)[row].round(2).tolist() for name in _COLUMNS)
        for end, *values in zip(columns.names, *figures, strict=True):
            yield start, end, *(value if math.isfinite(value) else None for value in values)
