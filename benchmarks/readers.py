"""Time and peak memory of each map reader, from a fresh interpreter. Needs WAYLORE_DATA.

    python benchmarks/readers.py [SRC]

The times are CPU times, and include starting Python and importing the reader's libraries. No reader compiles
anything. SRC is the `src` folder of another version, which then takes turns with this one.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MADE_RASTER = "a made-up 30 m UTM raster"
CASES = [
    ("osm/monaco.osm.pbf", "elevation/N43E007.hgt.zip"),
    ("osm/heidelberg.osm.pbf", None),
    ("osm/lower-saxony-main-roads.osm.gz", None),
    ("osm/porto.osm.pbf", None),
    ("osm/porto.osm.pbf", MADE_RASTER),
    ("worlds/luxembourg", None),
    ("sumo/luxembourg.net.xml.gz", None),
    ("graphml/denver.graphml.gz", None),
    ("telemetry/ann-arbor-roads.geojson.gz", None),
    ("tntp/chicago-regional", None),
    ("social/bitcoin-alpha.csv.gz", None),
    ("dimacs/florida-topology.gr.xz", None),
]


def write_porto_raster(path: str) -> None:
    """Rough hills, since the public data has no heights for Porto."""
    import numpy as np
    import rasterio

    north, east = np.ogrid[:3000, :3000]
    heights = (
        200
        + 80 * np.sin(east / 40) * np.cos(north / 55)
        + np.random.default_rng(0).normal(0, 3, (3000, 3000))
    )
    grid = {"crs": "EPSG:32629", "transform": rasterio.Affine(30, 0, 490_000, 0, -30, 4_600_000)}
    with rasterio.open(path, "w", "GTiff", 3000, 3000, 1, dtype="float32", **grid) as raster:
        raster.write(heights.astype("float32"), 1)


def measure(source: str, *rasters: str) -> None:
    from waylore.roads.packing import pack_network, unpack_network
    from waylore.roads.read import read_network

    network = read_network(source, elevation=rasters)
    seconds = time.process_time()
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    packed = pack_network(network)
    before = time.process_time()
    unpack_network(packed)
    print(json.dumps([network.n_edges, seconds, peak_mb, len(packed) / 1e6, time.process_time() - before]))


def in_new_process(step: str, *arguments: object, src: str | None = None) -> str:
    environment = os.environ | ({"PYTHONPATH": src} if src else {})
    return subprocess.check_output(
        [sys.executable, __file__, step, *map(str, arguments)], env=environment, text=True
    )


def main(other_src: str | None = None) -> None:
    data = Path(os.environ["WAYLORE_DATA"])
    print("| Map | Heights | Edges | Import (s) | Peak memory (MB) | Packed (MB) | Unpack (s) | Over SRC |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        made = Path(folder) / "porto.tif"
        in_new_process("raster", made)
        for source, raster in CASES:
            rasters = [] if raster is None else [made if raster == MADE_RASTER else data / raster]
            figures, ratio = json.loads(in_new_process("measure", data / source, *rasters)), ""
            if other_src:
                other_s = json.loads(in_new_process("measure", data / source, *rasters, src=other_src))[1]
                ratio = f"{figures[1] / other_s:.2f}"
            row = "| `{}` | {} | {:,} | {:.2f} | {:.0f} | {:.1f} | {:.3f} | {} |"
            print(row.format(source, (raster or "").removeprefix("elevation/"), *figures, ratio))


if __name__ == "__main__":
    if step := {"raster": write_porto_raster, "measure": measure}.get("".join(sys.argv[1:2])):
        step(*sys.argv[2:])
    else:
        main(*sys.argv[1:])
