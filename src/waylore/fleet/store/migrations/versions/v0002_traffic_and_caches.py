"""Format 2. It rewrites no trip, so it is quick on a store of any size."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_PRESET_BATTERY_KWH = {"car": 58, "van": 50, "truck": 280}


def upgrade() -> None:
    op.add_column("store", sa.Column("driving_side", sa.Text))
    for name in ("stations_revision", "traffic_revision"):
        op.add_column("store", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("charging_reports", sa.Column("departure_soc_percent", sa.Double))
    op.add_column("trips", sa.Column("kind", sa.Text, nullable=False, server_default="trip"))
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
    op.add_column("vehicles", sa.Column("verdict", sa.Text))
    op.add_column("vehicles", sa.Column("set_battery_kwh", sa.Double))
    op.add_column(
        "vehicles", sa.Column("follows_default", sa.Boolean, nullable=False, server_default=sa.false())
    )
    connection, tables = op.get_bind(), sa.MetaData()
    store, vehicles = (sa.Table(name, tables, autoload_with=connection) for name in ("store", "vehicles"))
    defaults = sa.select(store.c["vehicle_type", "vehicle_parameters"])
    figures = sa.select(vehicles.c["id", "type", "parameters"])
    for default_type, default in connection.execute(defaults).all():
        for name, kind, parameters in connection.execute(figures).all():
            follows = kind == default_type and _but_battery(parameters) == _but_battery(default)
            battery_kwh = parameters["battery_kwh"]
            usual_kwh = default["battery_kwh"] if follows else _PRESET_BATTERY_KWH.get(kind, battery_kwh)
            change = vehicles.update().where(vehicles.c.id == name)
            set_battery_kwh = None if battery_kwh == usual_kwh else battery_kwh
            connection.execute(change.values(follows_default=follows, set_battery_kwh=set_battery_kwh))


def _but_battery(parameters: dict[str, Any]) -> dict[str, Any]:
    return parameters | {"battery_kwh": None}


def _upgrade_caches() -> None:
    """The trips are matched again on first use. Until then, lists show their old lengths and energies."""
    op.execute("DELETE FROM snapshots")
    op.execute("UPDATE observations SET basis = '', arrays = NULL")
    with op.batch_alter_table("observations") as observations:
        observations.alter_column("energy_wh", nullable=True)
        observations.add_column(sa.Column("gauge_percent", sa.Double, nullable=False, server_default="0"))
    op.create_table(
        "map_caches",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("basis", sa.Text, nullable=False),
        sa.Column("arrays", sa.LargeBinary, nullable=False),
    )
