"""Format 2. It rewrites no trip."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from waylore.roads.place import drives_left_in

revision = "0002"
down_revision = "0001"

# By name and mass, since a user's own file may have a preset's name.
_PRESETS: dict[tuple[str, float], dict[str, Any]] = {
    key: dict(zip(("battery_kwh", "height_m", "width_m", "length_m", "top_speed_kph"), figures, strict=True))
    for key, figures in {
        ("car", 1700): (58, 1.55, 1.8, 4.3, 160.0),
        ("van", 2400): (50, 1.95, 1.95, 5.0, 130.0),
        ("truck", 14_000): (280, 3.8, 2.5, 9.5, 85.0),
    }.items()
}


def upgrade() -> None:
    op.add_column("store", sa.Column("driving_side", sa.Text))
    for name in ("stations_revision", "traffic_revision", "settings_revision"):
        op.add_column("store", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("charging_reports", sa.Column("departure_soc_percent", sa.Double))
    op.add_column("trips", sa.Column("kind", sa.Text, nullable=False, server_default="trip"))
    op.create_index("trips_by_kind", "trips", ["kind", "vehicle", "start_s", "end_s", "n_samples"])
    _upgrade_vehicles()
    _upgrade_caches()
    op.create_table(
        "traffic",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("edge_id", sa.Text),
        sa.Column("lat", sa.Double),
        sa.Column("lon", sa.Double),
        sa.Column("heading_deg", sa.Double),
        sa.Column("speed_kph", sa.Double, nullable=False),
        sa.Column("start_s", sa.Double),
        sa.Column("end_s", sa.Double),
        sa.Column("edges", sa.LargeBinary, nullable=False),
    )


def _upgrade_vehicles() -> None:
    """Format 1 did not note what the user had set, so that is judged from the figures."""
    op.add_column("vehicles", sa.Column("set_battery_kwh", sa.Double))
    op.add_column(
        "vehicles", sa.Column("follows_default", sa.Boolean, nullable=False, server_default=sa.false())
    )
    connection, tables = op.get_bind(), sa.MetaData()
    store, vehicles = (sa.Table(name, tables, autoload_with=connection) for name in ("store", "vehicles"))
    for header in connection.execute(store.select()).all():
        default = _with_size(header.vehicle_type, header.vehicle_parameters)
        side = "left" if drives_left_in(header.timezone) else None
        connection.execute(store.update().values(vehicle_parameters=default, driving_side=side))
        for row in connection.execute(vehicles.select()).all():
            parameters = _with_size(row.type, row.parameters)
            follows = row.type == header.vehicle_type and _but_battery(parameters) == _but_battery(default)
            battery_kwh = parameters["battery_kwh"]
            usual = default if follows else _PRESETS.get((row.type, parameters["mass_kg"]), parameters)
            set_battery_kwh = None if battery_kwh == usual["battery_kwh"] else battery_kwh
            connection.execute(
                vehicles.update().where(vehicles.c.id == row.id),
                {"parameters": parameters, "follows_default": follows, "set_battery_kwh": set_battery_kwh},
            )


def _with_size(type_name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """A preset's vehicle gains the size and top speed that its preset has gained."""
    return _PRESETS.get((type_name, parameters["mass_kg"]), {}) | parameters


def _but_battery(parameters: dict[str, Any]) -> dict[str, Any]:
    return parameters | {"battery_kwh": None}


def _upgrade_caches() -> None:
    """The trips are matched again on first use. Until then, lists show their old lengths and energies."""
    op.execute("DELETE FROM snapshots")
    with op.batch_alter_table("observations") as observations:
        observations.drop_column("arrays")
        observations.alter_column("energy_wh", nullable=True)
        observations.add_column(sa.Column("gauge_percent", sa.Double, nullable=False, server_default="0"))
    # Last, because SQLite reads through a long value to reach the columns after it.
    op.add_column("observations", sa.Column("arrays", sa.LargeBinary))
    op.create_table(
        "map_caches",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("basis", sa.Text, nullable=False),
        sa.Column("arrays", sa.LargeBinary, nullable=False),
    )
