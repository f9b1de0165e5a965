"""`waylore traffic`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from waylore.cli.options import AsJson, Db, open_fleet
from waylore.cli.output import print_json, print_table, say, warn
from waylore.errors import InputError

if TYPE_CHECKING:
    from waylore.fleet.traffic.entries import TrafficInfo, TrafficResult


def command(
    db: Db,
    file: Annotated[
        str | None,
        Argument(
            metavar="[FILE]", help="Rows of edge_id or lat, lon; speed_kph, where 0 closes; start, end."
        ),
    ] = None,
    replace_speeds: Annotated[
        bool, Option("--replace-speeds", help="Remove the live speeds that FILE lacks. Closures stay.")
    ] = False,
    skip_unknown: Annotated[
        bool, Option("--skip-unknown", help="Leave out roads that the map lacks.")
    ] = False,
    remove: Annotated[
        list[int] | None, Option(metavar="ID", help="Remove an entry. Repeat for more.")
    ] = None,
    clear: Annotated[bool, Option("--clear", help="Remove all entries.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add closures and live speeds from a file, list them, or remove some."""
    if (file is not None) + bool(remove) + clear > 1:
        raise InputError("Give a FILE, --remove or --clear, but only one of them.")
    if file is None and (replace_speeds or skip_unknown):
        raise InputError("--replace-speeds and --skip-unknown need a FILE.")
    with open_fleet(db) as fleet:
        if file is not None:
            result = fleet.add_traffic(file, replace_speeds=replace_speeds, skip_unknown=skip_unknown)
        elif remove or clear:
            result = fleet.remove_traffic(remove) if remove else fleet.clear_traffic()
        else:
            return _list(fleet.traffic(), as_json)
    if result.ended:
        warn(f"{result.ended:,} of the rows have already ended. If they should not have, check their dates.")
    return print_json(result) if as_json else say(_summary(result))


def _summary(result: "TrafficResult") -> str:
    others = {
        "already stored": result.duplicates,
        "removed": result.removed,
        "not on the map": result.skipped,
    }
    told = [f"{count:,} {what}" for what, count in ({"stored": result.stored} | others).items() if count]
    return f"Traffic entries: {', '.join(told) or 'no change'}."


def _list(entries: "list[TrafficInfo]", as_json: bool) -> None:
    if as_json:
        return print_json({"traffic": entries})
    rows = (
        (
            str(each.id),
            str(each.edge_id) if each.lat is None else f"{each.lat:.5f},{each.lon:.5f}",
            each.name if each.edges else "(not on this map)",
            each.start or "",
            each.end or "",
            f"{each.speed_kph:g}" if each.speed_kph else "closed",
        )
        for each in entries
    )
    return print_table(("id", "road", "name", "start", "end", "km/h"), rows, text_columns=5)
