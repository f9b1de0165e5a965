"""The tables of today's version. Only the migrations create or change them; a test holds the two equal."""

import sqlalchemy as sa

VERSION = "0002"
VERSION_TABLE = "alembic_version"
READ_VERSION = sa.text(f"SELECT version_num FROM {VERSION_TABLE}")

metadata = sa.MetaData()

store = sa.Table(
    "store",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    # Rises with every change. Trips and reports are numbered from it, so that no number is used twice.
    sa.Column("revision", sa.BigInteger, nullable=False),
    # Rises when a belief cannot be brought up to date by adding trips, and must be rebuilt.
    sa.Column("epoch", sa.BigInteger, nullable=False),
    sa.Column("map_revision", sa.BigInteger, nullable=False),
    sa.Column("map_name", sa.Text, nullable=False),
    sa.Column("timezone", sa.Text, nullable=False),
    sa.Column("vehicle_type", sa.Text, nullable=False),
    sa.Column("vehicle_parameters", sa.JSON, nullable=False),
    # True from the deletion of personal rows until the files have been rewritten.
    sa.Column("needs_scrub", sa.Boolean, nullable=False),
    # "left" or "right", which outlasts a new map. Without it, the map decides.
    sa.Column("driving_side", sa.Text),
    # The revisions at which the station beliefs last had to start afresh, and the traffic last changed.
    sa.Column("stations_revision", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("traffic_revision", sa.BigInteger, nullable=False, server_default="0"),
    # The last change to traffic, stations or a vehicle, which a server must heed before its next answer.
    sa.Column("settings_revision", sa.BigInteger, nullable=False, server_default="0"),
)

maps = sa.Table(
    "maps",
    metadata,
    sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("network", sa.LargeBinary, nullable=False),
)

vehicles = sa.Table(
    "vehicles",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("parameters", sa.JSON, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False, index=True),
    # A size that the user gave, which outlasts a change of type. `parameters` includes it.
    sa.Column("set_battery_kwh", sa.Double),
    # True until the user gives it a type of its own.
    sa.Column("follows_default", sa.Boolean, nullable=False, server_default=sa.false()),
)

trips = sa.Table(
    "trips",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("vehicle", sa.Text, sa.ForeignKey("vehicles.id"), nullable=False),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("start_s", sa.Double, nullable=False),
    sa.Column("end_s", sa.Double, nullable=False),
    sa.Column("n_samples", sa.Integer, nullable=False),
    sa.Column("samples", sa.LargeBinary, nullable=False),
    # Samples that are no drive, such as those of a lone stop, have other kinds. Lists leave them out.
    sa.Column("kind", sa.Text, nullable=False, server_default="trip"),
    sa.Index("trips_by_vehicle_and_end", "vehicle", "end_s", "start_s"),
    # With this, counting and summing never read the samples' pages.
    sa.Index("trips_by_kind", "kind", "vehicle", "start_s", "end_s", "n_samples"),
)
IS_DRIVE = trips.c.kind == "trip"

# A cache of map matching. A row whose basis is not today's is worked out again from the trip.
observations = sa.Table(
    "observations",
    metadata,
    sa.Column("trip", sa.BigInteger, sa.ForeignKey("trips.id"), primary_key=True, autoincrement=False),
    sa.Column("basis", sa.Text, nullable=False),
    sa.Column("length_m", sa.Double, nullable=False),
    sa.Column("energy_wh", sa.Double),
    # Why the trip teaches nothing on this map, if it does not.
    sa.Column("fault", sa.Text),
    sa.Column("arrays", sa.LargeBinary),
    # What only the gauge showed, as a share of the battery. It comes on top of `energy_wh`.
    sa.Column("gauge_percent", sa.Double, nullable=False, server_default="0"),
)

# A cache of the belief after all trips up to `last_trip`.
snapshots = sa.Table(
    "snapshots",
    metadata,
    sa.Column("basis", sa.Text, primary_key=True),
    sa.Column("last_trip", sa.BigInteger, nullable=False),
    sa.Column("arrays", sa.LargeBinary, nullable=False),
)

# What follows from the map alone, and is slow to work out.
map_caches = sa.Table(
    "map_caches",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("basis", sa.Text, nullable=False),
    sa.Column("arrays", sa.LargeBinary, nullable=False),
)

stations = sa.Table(
    "stations",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("lat", sa.Double, nullable=False),
    sa.Column("lon", sa.Double, nullable=False),
    sa.Column("power_kw", sa.Double),
    sa.Column("from_map", sa.Boolean, nullable=False),
)

# A report outlives its station's row, so that it counts again if a later list brings the station back.
charging_reports = sa.Table(
    "charging_reports",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("station", sa.Text, nullable=False),
    sa.Column("vehicle", sa.Text, sa.ForeignKey("vehicles.id"), nullable=False),
    sa.Column("time_s", sa.Double, nullable=False),
    sa.Column("queue_s", sa.Double),
    sa.Column("energy_kwh", sa.Double),
    sa.Column("charge_s", sa.Double),
    sa.Column("arrival_soc_percent", sa.Double),
    sa.Column("power_kw", sa.Double),
    sa.Column("departure_soc_percent", sa.Double),
    sa.Index("reports_by_vehicle_and_time", "vehicle", "time_s", "station", unique=True),
)

# Closures and live speeds. A road is named by `edge_id`, or by a point. An open end of the period is null.
traffic = sa.Table(
    "traffic",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("edge_id", sa.Text),
    sa.Column("lat", sa.Double),
    sa.Column("lon", sa.Double),
    sa.Column("heading_deg", sa.Double),
    sa.Column("speed_kph", sa.Double, nullable=False),
    sa.Column("start_s", sa.Double),
    sa.Column("end_s", sa.Double),
    # That road's directed edges on the present map, as little-endian int32.
    sa.Column("edges", sa.LargeBinary, nullable=False),
)

PERSONAL_TABLES = (snapshots, observations, charging_reports, trips, vehicles)
