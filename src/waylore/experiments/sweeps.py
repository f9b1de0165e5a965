"""From a file with a sweep to one setting for each combination of its values."""

import copy
import itertools
import json
import math
from collections.abc import Iterator
from typing import Any

from waylore.experiments.faults import SpecError

MAX_SETTINGS = 1000
_FIXED = ("title", "description", "sweep", "report")


def sweep_values(document: dict[str, Any]) -> dict[str, list[Any]]:
    """Each swept key, in dotted form, with its values."""
    sweep = document.get("sweep", {})
    if not isinstance(sweep, dict):
        raise SpecError(("sweep",), 'Write a table [sweep] with lines such as "feedback.batch" = [1, 10].')
    values = dict(_flatten(sweep, ()))
    count = math.prod(map(len, values.values()))
    if count > MAX_SETTINGS:
        raise SpecError(
            ("sweep",), f"This makes {count:,} settings, and the limit is {MAX_SETTINGS:,}; split it."
        )
    return values


def _flatten(table: dict[str, Any], above: tuple[str, ...]) -> Iterator[tuple[str, list[Any]]]:
    # TOML reads a dotted key without quotes as nested tables.
    for name, value in table.items():
        path = (*above, name)
        key = ".".join(path)
        if isinstance(value, dict):
            yield from _flatten(value, path)
        elif not isinstance(value, list) or not value:
            raise SpecError(("sweep", *path), "Give a list with at least one value.")
        elif len(set(map(shown, value))) < len(value):
            raise SpecError(("sweep", *path), "A value appears twice; list each once.")
        elif key.split(".")[0] in _FIXED or key == "policy":
            raise SpecError(
                ("sweep", *path), "This key cannot be swept; see docs/experiments.md for those that can."
            )
        else:
            yield key, value


def settings(document: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each choice of values, with the document that results from it."""
    values = sweep_values(document)
    for combination in itertools.product(*values.values()):
        choice, changed = dict(zip(values, combination, strict=True)), copy.deepcopy(document)
        for key, value in choice.items():
            _assign(changed, key.split("."), value, key)
        yield choice, changed


def _assign(table: Any, path: list[str], value: Any, key: str) -> None:
    name, rest = path[0], path[1:]
    if isinstance(table, list) and name.isdecimal():
        if not 1 <= int(name) <= len(table) or not rest:
            raise SpecError(
                ("sweep", key), f"Name a key of an entry from 1 to {len(table)}, as in policy.1.name."
            )
        _assign(table[int(name) - 1], rest, value, key)
    elif isinstance(table, list):
        for entry in table:
            _assign(entry, path, value, key)
    elif not isinstance(table, dict):
        raise SpecError(("sweep", key), f"{name!r} would lie inside a value that is no table; check the key.")
    elif rest:
        _assign(table.setdefault(name, {}), rest, value, key)
    else:
        table[name] = copy.deepcopy(value)


def shown(value: Any) -> str:
    """A swept value as tables and figures name it."""
    if isinstance(value, dict):
        return ", ".join(
            shown(part) if key == "kind" else f"{key} {shown(part)}" for key, part in value.items()
        )
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value, default=str)
