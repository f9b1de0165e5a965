"""A table in DuckDB, and its cells as people really write them."""

from collections.abc import Iterable
from dataclasses import dataclass

import duckdb
import numpy as np
from numpy.typing import NDArray

from waylore.arrays import Floats
from waylore.errors import InputError
from waylore.files.csv_layout import Mark, column_key

MAX_COLUMNS = 1000
MAX_CELL_CHARACTERS = 200

_MISSING = "('', 'na', 'n/a', '#n/a', 'nan', 'null', 'none', '-', '\\n')"


@dataclass(frozen=True)
class Table:
    """An open table. Its rows are the view `source` of `connection`, in file order and without blank rows."""

    label: str
    connection: duckdb.DuckDBPyConnection
    header: tuple[str, ...]
    """The column names as the file spells them."""
    types: tuple[str, ...]
    decimal_mark: Mark
    damaged_sql: str = "false"
    """True for a row that is out of shape. Only a table that was opened as `lenient` keeps such rows."""

    def __contains__(self, name: str) -> bool:
        return column_key(name) in map(column_key, self.header)

    def require(self, *names: str) -> None:
        """Refuse a table that lacks one of these columns."""
        if missing := [name for name in names if name not in self]:
            found = ", ".join(repr(name[:40]) for name in self.header[:30])
            raise InputError(f"{self.label} has no column {', '.join(map(repr, missing))}. It has: {found}.")

    def unused(self, known: Iterable[str]) -> list[str]:
        """The named columns that are not among `known`."""
        keys = {"", *map(column_key, known)}
        return [name for name in self.header if column_key(name) not in keys]

    def _position(self, name: str) -> int:
        self.require(name)
        places = [i for i, known in enumerate(self.header) if column_key(known) == column_key(name)]
        if len(places) > 1:
            raise InputError(f"{self.label} has {len(places)} columns named {name!r}. Keep one of them.")
        return places[0]

    def type_of(self, name: str) -> str:
        """The column's DuckDB type; always VARCHAR in a CSV file."""
        return self.types[self._position(name)]

    def raw_sql(self, name: str) -> str:
        """SQL for the column as it is stored. No text of the user's appears in it."""
        return f"c{self._position(name)}"

    def text_sql(self, name: str) -> str:
        """SQL for the column as trimmed text, NULL where it is empty."""
        return f"nullif(trim({self.raw_sql(name)}::VARCHAR), '')"

    def label_sql(self, name: str) -> str:
        """SQL for a column of names. Whole numbers with a gap leave a data frame as 7.0, which is still 7."""
        text = f"replace({self.text_sql(name)}, '\N{NO-BREAK SPACE}', ' ')"
        return f"if(suffix({text}, '.0'), regexp_replace({text}, '^(\\d+)\\.0$', '\\1'), {text})"

    def number_sql(self, name: str) -> str:
        """SQL for the column as DOUBLE, NULL where it is empty or not a number."""
        if self.type_of(name) != "VARCHAR":
            return f"try_cast({self.raw_sql(name)} AS DOUBLE)"
        raw = self.raw_sql(name)
        text = f"replace(trim({raw}), '\N{MINUS SIGN}', '-')"
        spaced = f"regexp_full_match({text}, '[-+]?\\d{{1,3}}(\\pZ\\d{{3}})+([.,]\\d+)?')"
        unspaced = f"replace(regexp_replace({text}, '\\pZ', '', 'g'), ',', '.')"

        def grouped(mark: str, decimals: str) -> str:
            return f"regexp_full_match({text}, '[-+]?[1-9]\\d{{0,2}}([{mark}]\\d{{3}})+{decimals}')"

        if self.decimal_mark == ",":
            plain = f"CASE WHEN contains({raw}, '.') THEN NULL ELSE replace({raw}, ',', '.') END"
            whole = f"CASE WHEN {grouped('.', '(,[0-9]+)?')} THEN replace({text}, '.', '') ELSE {text} END"
            other = f"replace({whole}, ',', '.')"
        else:
            plain = raw
            thousands = {".": f"replace({text}, ',', '')", "either": f"replace({text}, ',', '.')"}
            other = (
                f"CASE WHEN {grouped(',', '[.][0-9]+')} THEN replace({text}, ',', '') "
                f"WHEN {grouped(',', '')} THEN {thousands.get(self.decimal_mark, 'NULL')} "
                f"ELSE replace({text}, ',', '.') END"
            )
        readings = (plain, other, f"CASE WHEN {spaced} THEN {unspaced} END")
        return f"coalesce({', '.join(f'try_cast({reading} AS DOUBLE)' for reading in readings)})"

    def blank_sql(self, name: str) -> str:
        """SQL that is true where the column is empty or says so, as NA and null do."""
        return f"(lower(coalesce({self.text_sql(name)}, '')) IN {_MISSING})"

    def numbers(self, name: str, *, required: bool = True) -> Floats:
        """The column as finite numbers. Unless `required`, it may be absent or have gaps, which are NaN."""
        if not required and name not in self:
            return np.full(len(self), np.nan)
        number = self.number_sql(name)
        query = f"SELECT coalesce({number}, 'nan') AS number, {self.blank_sql(name)} AS blank FROM source"
        found = self.connection.execute(query).fetchnumpy()
        values = np.asarray(found["number"], dtype=np.float64)
        wrong = ~np.isfinite(values) & (required | ~np.asarray(found["blank"]))
        if wrong.any():
            raise self.bad_cell(name, int(np.argmax(wrong)), "Write a plain number, such as 1234.5")
        return values

    def texts(self, name: str, *, required: bool = True) -> NDArray[np.str_]:
        """The column as trimmed text. Unless `required`, it may be absent or have gaps, which are ""."""
        if not required and name not in self:
            return np.full(len(self), "")
        return self._texts(name, self.text_sql(name), required)

    def labels(self, name: str) -> NDArray[np.str_]:
        """A column of ids."""
        return self._texts(name, self.label_sql(name), required=True)

    def _texts(self, name: str, sql: str, required: bool) -> NDArray[np.str_]:
        text = f"left(coalesce({sql}, ''), {MAX_CELL_CHARACTERS + 1})"
        found = self.connection.execute(f"SELECT {text} AS text FROM source").fetchnumpy()
        values = np.asarray(found["text"]).astype(np.str_)
        sizes = np.strings.str_len(values)
        wrong = (sizes > MAX_CELL_CHARACTERS) | (required & (sizes == 0))
        if wrong.any():
            raise self.bad_cell(name, int(np.argmax(wrong)), f"Write 1 to {MAX_CELL_CHARACTERS} characters")
        return values

    def bad_cell(self, name: str, row: int, remedy: str) -> InputError:
        """The error for one cell; `row` counts data rows from 0."""
        query = f"SELECT {self.text_sql(name)} FROM source LIMIT 1 OFFSET {row}"
        cell = self.connection.execute(query).fetchall()[0][0]
        found = "is empty" if cell is None else f"is {cell[:40]!r}"
        return InputError(f"{self.label}, data row {row + 1}: {name} {found}. {remedy}.")

    def count_undecoded(self) -> int:
        """How many rows of a lenient table the queries so far have skipped, since they are not UTF-8."""
        if not self.connection.execute("FROM duckdb_tables() WHERE table_name = 'reject_errors'").fetchall():
            return 0
        return int(self.connection.execute("SELECT count(DISTINCT line) FROM reject_errors").fetchall()[0][0])

    def __len__(self) -> int:
        return int(self.connection.execute("SELECT count(*) FROM source").fetchall()[0][0])


def literal_sql(text: str) -> str:
    """SQL for this text."""
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


def check_width(label: str, n_columns: int) -> None:
    if not 0 < n_columns <= MAX_COLUMNS:
        raise InputError(f"{label} has {n_columns:,} columns, but needs 1 to {MAX_COLUMNS:,}.")
