"""The first released schema. A released migration never changes: add another."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "store",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("epoch", sa.BigInteger, nullable=False),
        sa.Column("map_revision", sa.BigInteger, nullable=False),
        sa.Column("map_name", sa.Text, nullable=False),
        sa.Column("timezone", sa.Text, nullable=False),
        sa.Column("vehicle_type", sa.Text, nullable=False),
        sa.Column("vehicle_parameters", sa.JSON, nullable=False),
        sa.Column("needs_scrub", sa.Boolean, nullable=False),
    )
    op.create_table(
        "maps",
        sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("network", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "vehicles",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("parameters", sa.JSON, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "trips",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("vehicle", sa.Text, sa.ForeignKey("vehicles.id"), nullable=False),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("start_s", sa.Double, nullable=False),
        sa.Column("end_s", sa.Double, nullable=False),
        sa.Column("n_samples", sa.Integer, nullable=False),
        sa.Column("samples", sa.LargeBinary, nullable=False),
        sa.Index("trips_by_vehicle_and_end", "vehicle", "end_s", "start_s"),
    )
    op.create_table(
        "observations",
        sa.Column("trip", sa.BigInteger, sa.ForeignKey("trips.id"), primary_key=True, autoincrement=False),
        sa.Column("basis", sa.Text, nullable=False),
        sa.Column("length_m", sa.Double, nullable=False),
        sa.Column("energy_wh", sa.Double, nullable=False),
        sa.Column("fault", sa.Text),
        sa.Column("arrays", sa.LargeBinary),
    )
    op.create_table(
        "snapshots",
        sa.Column("basis", sa.Text, primary_key=True),
        sa.Column("last_trip", sa.BigInteger, nullable=False),
        sa.Column("arrays", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "stations",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("lat", sa.Double, nullable=False),
        sa.Column("lon", sa.Double, nullable=False),
        sa.Column("power_kw", sa.Double),
        sa.Column("from_map", sa.Boolean, nullable=False),
    )
    op.create_table(
        "charging_reports",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("station", sa.Text, nullable=False),
        sa.Column("vehicle", sa.Text, sa.ForeignKey("vehicles.id"), nullable=False),
        sa.Column("time_s", sa.Double, nullable=False),
        sa.Column("queue_s", sa.Double),
        sa.Column("energy_kwh", sa.Double),
        sa.Column("charge_s", sa.Double),
        sa.Column("arrival_soc_percent", sa.Double),
        sa.Column("power_kw", sa.Double),
        sa.Index("reports_by_vehicle_and_time", "vehicle", "time_s", "station", unique=True),
    )
