"""Benchmark files: SteinLib and PACE graphs, OR-Library set covers and Pisinger's knapsacks."""

import math
import re
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.checks import unknown_name
from waylore.errors import InputError, NoSolution
from waylore.problems.base import Problem
from waylore.problems.knapsack import Knapsack
from waylore.problems.set_cover import SetCover
from waylore.problems.steiner import SteinerTree

MAX_FILE_BYTES = 64 * 2**20


class _Line(NamedTuple):
    number: int
    words: list[str]

    def fault(self, remedy: str) -> InputError:
        return InputError(f"line {self.number} reads {' '.join(self.words)[:60]!r}, but {remedy}.")

    def expect(self, form: str) -> None:
        if len(self.words) != len(form.split()):
            raise self.fault(f"should have the form '{form}'")

    def real(self, index: int) -> float:
        value = _number(self.words[index])
        if not math.isfinite(value):
            raise self.fault(f"{self.words[index][:20]!r} should be a number, written like 1234.5")
        return value

    def whole(self, index: int, name: str, low: int = 0, high: float = 2**53) -> int:
        value = self.real(index)
        if value % 1 or not low <= value <= high:
            allowed = f"from {low} to {high}" if high < 2**53 else f"of {low} or more"
            raise self.fault(f"{name} {self.words[index][:20]} should be a whole number {allowed}")
        return int(value)


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return math.nan


def read_problem(path: str | PathLike[str], kind: str) -> tuple[Problem, Floats]:
    """The problem in a file and its items' costs, in the file's order. A knapsack's are minus the values.

    `kind` is "steiner", "set-cover" or "knapsack".
    """
    if kind not in _READERS:
        raise unknown_name("kind of problem", kind, _READERS)
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB.")
    if b"\0" in content:
        raise InputError(f"{path} is not plain text; unpack it, or save it as UTF-8.")
    # Only comments hold anything but ASCII, so their encoding does not matter.
    rows = content.decode("utf-8-sig", errors="replace").splitlines()
    lines = [_Line(number, words) for number, row in enumerate(rows, 1) if (words := _words(row))]
    try:
        return _READERS[kind](lines)
    except (InputError, NoSolution) as error:
        raise type(error)(f"{path}, read as {kind}: {error}") from None


def _words(row: str) -> list[str]:
    """A comma between digits separates only where nothing else does: elsewhere it may be a decimal comma."""
    words = re.sub(r'[;"]|,(?!\d)|(?<!\d),', " ", row.partition("#")[0]).split()
    return words[0].split(",") if len(words) == 1 else words


def _from_first_number(lines: list[_Line]) -> list[_Line]:
    """Without any title above the numbers."""
    for index, line in enumerate(lines):
        if math.isfinite(_number(line.words[0])):
            return lines[index:]
    raise InputError("no line starts with a number; check the file and its kind.")


def _steiner(lines: list[_Line]) -> tuple[Problem, Floats]:
    found: dict[str, list[_Line]] = {key: [] for key in ("nodes", "edges", "terminals", "e", "t", "root")}
    in_data = False
    for line in lines:
        key = line.words[0].lower()
        if key in ("section", "end", "eof"):
            in_data = " ".join(line.words[1:]).lower() in ("graph", "terminals")
        elif in_data and key in found:
            line.expect("E node node cost" if key == "e" else f"{line.words[0]} number")
            found[key].append(line)
        elif in_data:
            raise line.fault("only undirected graphs with `E` and `T` lines can be read")
    for key in ("nodes", "edges", "terminals"):
        if len(found[key]) != 1:
            raise InputError(
                f"it has {len(found[key])} `{key.title()}` lines in its Graph and Terminals sections, "
                "but needs one; check that it is one whole STP file."
            )
    for key, entries in (("edges", found["e"]), ("terminals", found["t"])):
        if found[key][0].whole(1, "the count") != len(entries):
            raise found[key][0].fault(f"the file lists {len(entries)}; check that it is whole")
    n_nodes = found["nodes"][0].whole(1, "the count")
    tail, head = ([line.whole(end, "node", 1, n_nodes) for line in found["e"]] for end in (1, 2))
    terminals = [line.whole(1, "node", 1, n_nodes) for line in found["t"] + found["root"]]
    return SteinerTree(tail, head, terminals), np.array([line.real(3) for line in found["e"]])


def _set_cover(lines: list[_Line]) -> tuple[Problem, Floats]:
    """The counts of rows and columns, the costs, then per row a count and the columns that cover it."""
    places = ((line, index) for line in _from_first_number(lines) for index in range(len(line.words)))

    def take(what: str) -> tuple[_Line, int]:
        if (place := next(places, None)) is None:
            raise InputError(
                f"it ends before {what}; check that it is whole, and in the row-wise `scp` form."
            )
        return place

    def whole(what: str, low: int, high: float = 2**53) -> int:
        line, index = take(what)
        return line.whole(index, what, low, high)

    n_rows, n_columns = whole("the count of rows", 1), whole("the count of columns", 1)
    costs = np.array([_Line.real(*take("the last cost")) for _ in range(n_columns)])
    sets: list[list[int]] = [[] for _ in costs]
    for row in range(n_rows):
        for _ in range(whole(f"row {row + 1}'s count", 1, n_columns)):
            sets[whole(f"row {row + 1}'s column", 1, n_columns) - 1].append(row)
    if (extra := next(places, None)) is not None:
        raise extra[0].fault(f"all {n_rows} rows end before that line does; check the counts")
    return SetCover(sets), costs


def _knapsack(lines: list[_Line]) -> tuple[Problem, Floats]:
    """`n capacity`, then `value weight` for each item, then maybe a solution."""
    header, *body = _from_first_number(lines)
    header.expect("n capacity")
    count = header.whole(0, "the count", 1)
    items, rest = body[:count], body[count:]
    if len(items) < count:
        raise header.fault(f"only {len(items)} lines follow; check that the file is whole")
    for line in items:
        line.expect("value weight")
    solution = [_number(word) for line in rest for word in line.words]
    if solution and (len(solution) != count or not set(solution) <= {0, 1}):
        raise rest[0].fault(f"after {count} items only a solution of {count} zeros and ones may follow")
    problem = Knapsack([line.real(1) for line in items], header.real(1))
    return problem, -np.array([line.real(0) for line in items])


_READERS = {"steiner": _steiner, "set-cover": _set_cover, "knapsack": _knapsack}
