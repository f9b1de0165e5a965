"""Putting a report together."""

import sqlalchemy as sa

from waylore.fleet.clock import time_text
from waylore.fleet.report.backtest import score_months
from waylore.fleet.report.comparison import score_vehicles
from waylore.fleet.report.electrification import try_electric
from waylore.fleet.report.history import read_trip_rows
from waylore.fleet.report.request import ReportRequest
from waylore.fleet.report.results import FleetReport
from waylore.fleet.state import State
from waylore.fleet.store.database import Database
from waylore.fleet.store.schema import vehicles
from waylore.fleet.vehicles import load_type


def make_report(database: Database, state: State, request: ReportRequest) -> FleetReport:
    zone, usual = state.header.timezone, (state.header.vehicle_type, state.router.vehicle)
    electric = usual if request.type is None else load_type(request.type)
    rows = read_trip_rows(database, state)
    listed = [row for row in rows if row.is_listed]
    with database.reading() as connection:
        found = connection.execute(sa.select(vehicles.c.id, vehicles.c.type))
        types = {name: kind for name, kind in found if name in state.vehicles}
    return FleetReport(
        timezone=zone,
        trips=len(listed),
        distance_km=round(sum(row.length_m for row in listed) / 1000, 1),
        first_trip=time_text(listed[0].start_s, zone) if listed else None,
        last_trip=time_text(max(row.end_s for row in listed), zone) if listed else None,
        months=score_months(database, state, rows),
        vehicles=score_vehicles(state, types, listed),
        electrification=try_electric(database, state, listed, request, *electric),
    )
