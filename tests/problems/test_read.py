import csv
import gzip

import pytest

import waylore as wl

PACE = """SECTION Graph
Nodes 4
Edges 4
E 1 2 3
E 2 3 1.5
E 1 3 5
E 3 4 2
END

SECTION Terminals
Terminals 2
T 1
T 3
END

EOF
"""
STEINLIB = '33D32945 STP File, STP Format Version 1.0\nSECTION Comment\nName "T 9 é"\nEND\n' + PACE
SET_COVER = "3 4\n2 3\n4 6\n2 1 4\n2 2\n4 3 2 3 4\n"
KNAPSACK = "3 5\n4 2\n5 3.0\n7.5 5\n"
ANSWERS = {
    "steiner": ([3, 1.5, 5, 2], [0, 1]),
    "set-cover": ([2, 3, 4, 6], [0, 1]),
    "knapsack": ([-4, -5, -7.5], [0, 1]),
}


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("steiner", STEINLIB.encode("latin-1")),
        ("steiner", PACE.encode()),
        ("steiner", PACE.lower().replace(" ", "\t").replace("\n", "\r\n").encode("utf-8-sig")),
        ("steiner", PACE.replace("EOF", "SECTION Tree Decomposition\ns td 1 4 4\nb 1 1 2 3 4\nEND").encode()),
        ("set-cover", SET_COVER.encode()),
        ("set-cover", f"My instance\n\n{SET_COVER}\n".encode()),
        ("knapsack", KNAPSACK.encode()),
        ("knapsack", f"{KNAPSACK}1 1 0\n".encode()),
        ("knapsack", f"# n capacity\n{KNAPSACK.replace(' ', ';')}".encode()),
        ("knapsack", KNAPSACK.replace(" ", ",").encode()),
    ],
)
def test_files_as_people_save_them(tmp_path, kind, content):
    (path := tmp_path / "instance").write_bytes(content)
    problem, costs = wl.read_problem(path, kind)
    assert (costs.tolist(), problem.solve(costs).tolist()) == ANSWERS[kind]


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("steiner", PACE.replace("E 3 4 2\n", ""), "line 3 .* lists 3"),
        ("steiner", PACE.replace("E 3 4", "E 3 5"), "line 7 .* node 5"),
        ("steiner", PACE.replace("1.5", "1,5"), "line 5 .* '1,5' should be a number"),
        ("steiner", PACE.replace("E 3 4 2", "A 3 4 2"), "undirected"),
        ("steiner", PACE[: PACE.index("END")], "Terminals"),
        ("steiner", KNAPSACK, "Nodes"),
        ("set-cover", SET_COVER[:-3], "ends before row 3"),
        ("set-cover", SET_COVER + "1 2", "line 7"),
        ("set-cover", SET_COVER.replace("2 1 4", "2 0 4"), "from 1 to 4"),
        ("set-cover", "1000000000000 1000000000000 1", "ends before"),
        ("knapsack", KNAPSACK[:-6], "only 2 lines"),
        ("knapsack", KNAPSACK + "3 1\n", "line 5"),
        ("knapsack", KNAPSACK.replace("4 2", "4 nan"), "line 2"),
        ("knapsack", "", "no line starts with a number"),
        ("knapsak", KNAPSACK, "Did you mean 'knapsack'"),
    ],
)
def test_a_fault_is_named(tmp_path, kind, text, message):
    (path := tmp_path / "instance").write_text(text)
    with pytest.raises(wl.InputError, match=message):
        wl.read_problem(path, kind)


def test_missing_and_packed_files(tmp_path):
    with pytest.raises(wl.InputError, match="Cannot read"):
        wl.read_problem(tmp_path / "none", "knapsack")
    (path := tmp_path / "packed.gz").write_bytes(gzip.compress(KNAPSACK.encode()))
    with pytest.raises(wl.InputError, match="unpack it"):
        wl.read_problem(path, "knapsack")


@pytest.mark.parametrize(
    ("folder", "kind", "count"),
    [("steiner", "steiner", 18), ("setcover", "set-cover", 5), ("knapsack", "knapsack", 6)],
)
def test_published_optima(public_data, folder, kind, count):
    rows = list(csv.DictReader((public_data / folder / "optima.csv").read_text().splitlines()))
    assert len(rows) == count
    for row in rows:
        problem, costs = wl.read_problem(public_data / folder / row["instance"], kind)
        assert abs(costs[problem.solve(costs)].sum()) == float(row["optimum"]), row["instance"]
