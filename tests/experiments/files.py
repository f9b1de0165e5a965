"""Small experiment files."""

CHAIN = """\
horizon = 60
runs = 3

[problem]
kind = "chain"
nodes = 8

[[policy]]
name = "greedy"

[[policy]]
name = "thompson"
"""

ROADS = """\
horizon = 40
runs = 2

[problem]
kind = "roads"

[[policy]]
name = "epsilon-greedy"
model = "rectified"

[[policy]]
name = "thompson"
model = "rectified"
"""


def write(folder, text, name="experiment.toml"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name
