import gzip
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from waylore.errors import InputError
from waylore.files.tables import open_table

CLEAN = "name,power_kw\nfirst,1.5\nsecond,-2000.25\n"


def read(folder, content, name="table.csv", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with open_table(folder / name, ["name", "power_kw"], **options) as table:
        return table.texts("name").tolist(), table.numbers("power_kw").tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        gzip.compress(CLEAN.encode(), mtime=0),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 1),
        CLEAN.replace(",", "\t"),
        "NAME;Power kW\nfirst;1,5\nsecond;-2.000,25",
        'name,power_kw\nfirst,"1,5"\nsecond,"-2000,25"\n',
        'name,power_kw\nfirst,1.5\nsecond,"-2,000.25"\n',
        "Export of May, with, many, words\n\n,\n" + CLEAN,
        'The 5" report\n' + CLEAN,
        "name;power_kw\nfirst;1,5\nsecond;-2\N{NO-BREAK SPACE}000,25",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "name , power_kw,\n\n first , 1.5,\n,,\n   \nsecond,\N{MINUS SIGN}2000.25\n\n",
        'name,power_kw,note\nfirst,1.5,"two\nlines, ""quoted"""\nsecond,-2000.25\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == (["first", "second"], [1.5, -2000.25])


def test_a_quoted_line_break_far_down(tmp_path):
    assert read(tmp_path, CLEAN + "more,1\n" * 60_000 + '"two\nlines",2\n')[0][-1] == "two\nlines"


def test_parquet(tmp_path):
    duckdb.sql("SELECT 'first' AS Name, 1.5 AS power_kw").write_parquet(str(tmp_path / "a.parquet"))
    assert read(tmp_path, (tmp_path / "a.parquet").read_bytes()) == (["first"], [1.5])


@pytest.mark.parametrize("name", ["t*.csv", "t?ble.csv", "[t]able.csv", "it's.csv", "table.csv.gz"])
def test_a_path_is_only_a_path(tmp_path, name):
    (tmp_path / "table.csv").write_text("name,power_kw\nother,9\n")
    assert read(tmp_path, CLEAN, name)[0] == ["first", "second"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("name,power_kw\nGenève,1\n".encode("cp1252"), "UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "ended before"),
        (b"PAR1 and no more", "Cannot read"),
        ("name,watts\na,1\n", "no column 'power_kw'. It has: 'name', 'watts'"),
        ("name,power_kw,POWER_KW\na,1,2\n", "2 columns named"),
        (CLEAN + "third,1,5\n", 'starts with "third" has more cells'),
        (CLEAN + "third,lots\n", "data row 3: power_kw is 'lots'"),
        (CLEAN + 'third,"1\nfourth,2\n', "opens a quote that takes in the next rows"),
        (CLEAN + "third,inf\n", "data row 3"),
        (CLEAN + "third\n", "data row 3: power_kw is empty"),
        ('name,power_kw\na,"1,234"\n', "'1,234'. Write a plain number"),
        (CLEAN + "x" * 300 + ",1\n", "1 to 200 characters"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path, content, label="the upload")
    assert "the upload" in str(caught.value)
    assert str(tmp_path) not in str(caught.value)


def test_the_size_limit_counts_unpacked_text(tmp_path):
    with pytest.raises(InputError, match="over 1 MiB"):
        read(tmp_path, gzip.compress(CLEAN.encode() * 100_000), max_bytes=2**20)


def test_optional_columns_may_have_gaps(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,\n2,NA\n3,4\n")
    with open_table(tmp_path / "a.csv", ["a", "b"]) as table:
        np.testing.assert_array_equal(table.numbers("b", required=False), [np.nan, np.nan, 4])
        assert np.isnan(table.numbers("c", required=False)).tolist() == [True] * 3


@settings(max_examples=30)
@given(st.lists(st.floats(-1e7, 1e7), min_size=1, max_size=5), st.integers(0, 6), st.sampled_from(".,"))
def test_numbers_survive_either_decimal_mark(values, decimals, mark):
    cells = [f"{value:.{decimals}f}" for value in values]
    with tempfile.TemporaryDirectory() as folder:
        text = "name;power_kw\n" + "".join(f"a;{cell.replace('.', mark)}\n" for cell in cells)
        assert read(Path(folder), text)[1] == [float(cell) for cell in cells]
