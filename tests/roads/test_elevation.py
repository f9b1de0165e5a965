import gzip
import shutil
import socket
import zipfile

import numpy as np
import pyproj
import pytest
import rasterio
from rasterio import warp

from tests.roads.maps import (
    assert_shapes_fit,
    degrees,
    metres,
    read_osm,
    read_text,
    write_grid,
    write_raster,
)
from waylore.errors import InputError
from waylore.roads.read import read_network

NODES = {1: (0, 0), 2: (600, 0), 3: (1000, 0), 4: (1400, 0), 5: (2000, 0), 6: (2000, 500)}
ROAD = {10: ([1, 2, 3, 4, 5, 6],)}


def slope(east_m, north_m):
    return 200 + 0.06 * east_m + 0.03 * north_m


def shape_east_m(network):
    return metres(network.shape_lat, network.shape_lon)[0]


def assert_on_slope(network, tolerance_m=0.3):
    expected = slope(*metres(network.shape_lat, network.shape_lon))
    np.testing.assert_allclose(network.shape_elevation_m, expected, atol=tolerance_m)
    assert_shapes_fit(network)


@pytest.mark.parametrize("pixel_m", [10, 90])
def test_an_even_slope_survives_smoothing(tmp_path, pixel_m):
    network = read_osm(
        tmp_path, NODES, ROAD, elevation=write_raster(tmp_path / "a.tif", slope, pixel_m=pixel_m)
    )
    assert network.has_heights
    assert np.diff(network.shape_distance_m).max() <= 30
    assert_on_slope(network)


def test_a_hill_inside_an_edge_is_in_its_profile(tmp_path):
    raster = write_raster(
        tmp_path / "a.tif", lambda east, _: 100 + 30 * np.exp(-(((east - 1000) / 300) ** 2))
    )
    network = read_osm(tmp_path, NODES, ROAD, elevation=[raster])
    assert network.elevation_m == pytest.approx(100, abs=0.1)
    assert network.shape_elevation_m.max() == pytest.approx(130, abs=1)


@pytest.mark.parametrize(("tag", "bump_m"), [("tunnel=yes", 300), ("bridge=viaduct", -150)])
@pytest.mark.parametrize("approaches", [{1: ([1, 2],), 4: ([4, 5],)}, {1: ([1, 2],)}, {}])
def test_tunnels_and_bridges_run_straight(tmp_path, tag, bump_m, approaches):
    raster = write_raster(tmp_path / "a.tif", lambda e, n: slope(e, n) + bump_m * (abs(e - 1000) < 300))
    assert_on_slope(
        read_osm(tmp_path, NODES, {2: ([2, 3], tag), 3: ([4, 3], tag)} | approaches, elevation=raster)
    )


def test_a_tunnel_that_the_map_cuts_off_stays_level(tmp_path):
    raster = write_raster(tmp_path / "a.tif", lambda east, _: 100 + 300 * (east > 700))
    network = read_osm(tmp_path, NODES, {1: ([1, 2],), 2: ([2, 3], "tunnel=yes")}, elevation=raster)
    assert network.shape_elevation_m == pytest.approx(100, abs=0.1)


@pytest.mark.parametrize(("void", "nodata"), [(-32768, -32768), (-9999, None), (np.nan, None), (0, 0)])
def test_voids_are_bridged(tmp_path, void, nodata):
    raster = write_raster(
        tmp_path / "a.tif", lambda e, n: np.where(abs(e - 1000) < 150, void, slope(e, n)), nodata=nodata
    )
    network = read_osm(tmp_path, NODES, ROAD, elevation=raster)
    assert_on_slope(network, 0.7)
    assert "voids" in network.account[-1]


def test_a_wide_void_is_bridged_with_a_warning(tmp_path, caplog):
    raster = write_raster(tmp_path / "a.tif", lambda e, n: np.where(abs(e - 1000) < 450, np.nan, slope(e, n)))
    assert_on_slope(read_osm(tmp_path, NODES, ROAD, elevation=raster), 0.9)  # Half a pixel of slope.
    assert "voids" in caplog.text


def test_tiles_join_without_a_step(tmp_path):
    (tmp_path / "tiles").mkdir()
    write_raster(tmp_path / "tiles/west.tif", slope, east_m=2010)
    write_raster(tmp_path / "tiles/east.tif", slope, west_m=2010)
    assert_on_slope(read_osm(tmp_path, NODES, ROAD, elevation=tmp_path / "tiles"))


def test_the_finer_raster_wins(tmp_path):
    rasters = [
        write_raster(tmp_path / "a.tif", lambda *_: 5, pixel_m=90),
        write_raster(tmp_path / "b.tif", slope),
    ]
    assert_on_slope(read_osm(tmp_path, NODES, ROAD, elevation=rasters))


def test_a_utm_raster_in_scaled_integers(tmp_path):
    (left,), (top,) = warp.transform(
        "EPSG:4326", "EPSG:32632", *[[value] for value in degrees(-500, 1000)[::-1]]
    )
    x, y = np.meshgrid(left + 25 * (np.arange(140) + 0.5), top - 25 * (np.arange(60) + 0.5))
    lon, lat = np.array(warp.transform("EPSG:32632", "EPSG:4326", x.ravel(), y.ravel()))
    grid = {"crs": "EPSG:32632", "transform": rasterio.Affine(25, 0, left, 0, -25, top), "dtype": "int16"}
    path = write_grid(tmp_path / "utm.tif", np.round(10 * slope(*metres(lat, lon))).reshape(x.shape), **grid)
    with rasterio.open(path, "r+") as raster:
        raster.scales = [0.1]
    assert_on_slope(read_osm(tmp_path, NODES, ROAD, elevation=path))


@pytest.mark.parametrize(
    "name", ["N45E009.hgt", "N45E009.hgt.gz", "N45E009.SRTMGL3.hgt.zip", "tiles [1].zip"]
)
def test_srtm_tiles(tmp_path, name):
    lon, lat = np.meshgrid(np.linspace(9, 10, 1201), np.linspace(46, 45, 1201))
    tile = np.round(slope(*metres(lat, lon))).astype(">i2").tobytes()
    if name.endswith(".zip"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("N45E009.hgt", tile)
    else:
        (tmp_path / name).write_bytes(gzip.compress(tile, 1) if name.endswith(".gz") else tile)
    assert_on_slope(read_osm(tmp_path, NODES, ROAD, elevation=tmp_path / name), 0.7)


def test_cliffs_become_drivable(tmp_path):
    raster = write_raster(tmp_path / "a.tif", lambda east, _: 100 + 120 * (east > 1000))
    network = read_osm(tmp_path, NODES, {10: ([1, 5], "oneway=yes")}, elevation=raster)
    assert np.abs(np.diff(network.shape_elevation_m) / np.diff(network.shape_distance_m)).max() <= 0.2501
    assert network.elevation_m == pytest.approx([100, 220], abs=0.1)


def test_a_small_uncovered_share_is_reported_and_filled(tmp_path, caplog):
    nodes, ways = NODES | {7: (-300, 300), 8: (-200, 300)}, ROAD | {20: ([7, 8],)}
    network = read_osm(tmp_path, nodes, ways, elevation=write_raster(tmp_path / "a.tif", slope, west_m=300))
    assert "do not cover 15.4%" in network.account[-1]  # 400 m of 2,600
    assert network.account[-1] in caplog.text
    assert network.shape_elevation_m[shape_east_m(network) < 300] == pytest.approx(slope(300, 0), abs=1.5)


@pytest.mark.parametrize(("west_m", "share"), [(1000, "(39|40)%"), (2400, "100%")])
def test_rasters_that_miss_the_map_are_refused(tmp_path, west_m, share):
    with pytest.raises(InputError, match=f"do not cover {share} of the roads"):
        read_osm(tmp_path, NODES, ROAD, elevation=write_raster(tmp_path / "a.tif", slope, west_m=west_m))


def test_broken_rasters_get_one_message(tmp_path, capfd):
    whole = write_raster(tmp_path / "whole.tif", slope).read_bytes()
    contents = {
        "empty.tif": b"",
        "cut.tif": whole[: len(whole) // 2],
        "head.tif": whole[:60],
        "text.tif": b"hello",
    }
    contents |= {
        "N45E009.hgt": b"\0" * 1000,
        "cut.zip": b"PK\x03\x04 and no more",
        "cut.vrt": b"<VRTDataset ra",
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    write_raster(tmp_path / "nowhere.tif", slope, crs=None)
    write_raster(tmp_path / "photo.tif", lambda *_: 9, count=3, dtype="uint8")
    for name in [*contents, "nowhere.tif", "photo.tif", "map.osm", "absent.tif"]:
        with pytest.raises(InputError, match=f"Cannot read .*{name} as an elevation raster"):
            read_osm(tmp_path, NODES, ROAD, elevation=tmp_path / name)
    assert capfd.readouterr().err == ""


FEET_GRID = "+proj=tmerc +lat_0=45.5 +lon_0=9.5 +datum=WGS84 +units=us-ft"


def in_feet(path, crs="EPSG:4326", band_unit=None, **profile):
    """A plateau at 1,000 feet, which covers the roads whether its grid is in degrees or in feet."""
    west, north, step = (-3000, 3000, 200) if pyproj.CRS(crs).is_projected else (9.49, 45.51, 0.001)
    grid = rasterio.Affine(step, 0, west, 0, -step, north)
    write_grid(path, np.full((40, 80), 1000), crs=crs, transform=grid, **profile)
    if band_unit:
        with rasterio.open(path, "r+") as raster:
            raster.units = [band_unit]
    return path


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *[("a.tif", {"band_unit": unit}) for unit in ("ft", "ftUS", "Foot_US", "us-ft", "US survey foot")],
        ("a.tif", {"crs": "EPSG:4326+6360"}),
        ("a.tif", {"crs": "EPSG:4326+6360", "GEOTIFF_VERSION": "1.0"}),
        ("a.bil", {"crs": "EPSG:4326+6360", "driver": "EHdr"}),
        ("a.tif", {"crs": FEET_GRID, "band_unit": "feet"}),
    ],
)
def test_heights_in_feet_become_metres(tmp_path, name, options):
    network = read_osm(tmp_path, NODES, ROAD, elevation=in_feet(tmp_path / name, **options))
    assert network.elevation_m == pytest.approx(304.8, abs=0.01)


def test_a_grid_in_feet_must_be_told_the_unit_of_its_heights(tmp_path):
    raster = in_feet(tmp_path / "a.tif", FEET_GRID)
    with pytest.raises(InputError, match="--elevation-unit"):
        read_osm(tmp_path, NODES, ROAD, elevation=raster)
    with pytest.raises(InputError, match="not 'yards'"):
        read_osm(tmp_path, NODES, ROAD, elevation=raster, elevation_unit="yards")
    for unit, expected_m in (("ft", 304.8), ("m", 1000)):
        network = read_osm(tmp_path, NODES, ROAD, elevation=raster, elevation_unit=unit)
        assert network.elevation_m == pytest.approx(expected_m)


@pytest.mark.parametrize("packing", ["folder", "zip", "tar"])
def test_masks_beside_the_heights_are_passed_over(tmp_path, packing):
    download = tmp_path / "download"
    for part in ("AUXFILES/Tile_EDM", "AUXFILES/Tile_HEM", "AUXFILES/Tile_WBM", "DEM/Tile_DEM"):
        (download / part).parent.mkdir(parents=True, exist_ok=True)
        write_raster(download / f"{part}.tif", slope if part.endswith("_DEM") else lambda *_: 2)
    source = download if packing == "folder" else shutil.make_archive(download, packing, download)
    assert_on_slope(read_osm(tmp_path, NODES, ROAD, elevation=source))


def mosaic_of(raster_path, source):
    with rasterio.open(raster_path) as raster:
        return f"""<VRTDataset rasterXSize="{raster.width}" rasterYSize="{raster.height}"><SRS>EPSG:4326</SRS>
            <GeoTransform>{",".join(map(str, raster.transform.to_gdal()))}</GeoTransform>
            <VRTRasterBand dataType="Float32" band="1"><SimpleSource>
            <SourceFilename relativeToVRT="1">{source}</SourceFilename>
            </SimpleSource></VRTRasterBand></VRTDataset>"""


def test_a_mosaic_of_local_files(tmp_path):
    (tmp_path / "all.vrt").write_text(mosaic_of(write_raster(tmp_path / "a.tif", slope), "a.tif"))
    assert_on_slope(read_osm(tmp_path, NODES, ROAD, elevation=tmp_path / "all.vrt"))


def test_rasters_never_reach_a_server(tmp_path):
    raster = write_raster(tmp_path / "a.tif", slope)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.tif"
        service = f"<WCS_GDAL><ServiceURL>{address}</ServiceURL><CoverageName>a</CoverageName></WCS_GDAL>"
        (tmp_path / "a.tif.msk").write_text(service)
        with pytest.raises(InputError, match=r"a\.tif\.msk"):
            read_osm(tmp_path, NODES, ROAD, elevation=raster)
        files = {
            "direct.vrt": mosaic_of(raster, f"/vsicurl/{address}"),
            "plain.vrt": mosaic_of(raster, address),
            "nested.vrt": mosaic_of(raster, "direct.vrt"),
            "service.xml": service,
            "served.vrt": mosaic_of(raster, "service.xml"),
        }
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        for source in [address, f"/vsicurl/{address}", *(tmp_path / name for name in files)]:
            with pytest.raises(InputError, match="elevation raster"):
                read_osm(tmp_path, NODES, ROAD, elevation=source)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_graph_without_positions_takes_no_raster(tmp_path):
    with pytest.raises(InputError, match="no latitudes"):
        read_text(tmp_path, "a.gr", "p sp 2 1\na 1 2 5\n", elevation=write_raster(tmp_path / "a.tif", slope))


@pytest.mark.parametrize(
    ("town", "raster"),
    [("monaco", "N43E007.hgt.zip"), ("andorra", "N42E001.hgt.zip"), ("porto-alegre", "porto-alegre.tif")],
)
def test_real_towns_get_grades_that_roads_can_have(public_data, town, raster):
    network = read_network(
        public_data / f"osm/{town}.osm.pbf", elevation=[public_data / "elevation" / raster]
    )
    grade = np.abs(network.elevation_m[network.head] - network.elevation_m[network.tail]) / network.length_m
    assert np.quantile(grade, 0.99) < 0.3
    assert 0.01 < np.median(grade) < 0.08
    assert_shapes_fit(network)
