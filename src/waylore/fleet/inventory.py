"""What a store holds."""

from collections.abc import Iterator

import sqlalchemy as sa

from waylore.checks import whole_number
from waylore.fleet.clock import time_text
from waylore.fleet.results import Status, TripInfo
from waylore.fleet.state import State
from waylore.fleet.store.database import Database
from waylore.fleet.store.header import read_header
from waylore.fleet.store.schema import IS_DRIVE, charging_reports, observations, trips, vehicles
from waylore.fleet.store.vehicles import read_vehicles
from waylore.options import checked_name

PAGE_TRIPS = 5000


def trip_filter(vehicle: str | None, label: str | None, trip_id: int | None) -> sa.ColumnElement[bool]:
    terms = []
    if vehicle is not None:
        terms.append(trips.c.vehicle == checked_name(vehicle, "A vehicle's name"))
    if label is not None:
        terms.append(trips.c.label == checked_name(label, "A trip's label"))
    if trip_id is not None:
        terms.append(trips.c.id == whole_number(trip_id, "A trip's id", 0, 2**63 - 1))
    return sa.and_(sa.true(), *terms)


def stream_trips(
    database: Database, vehicle: str | None, after: int | None = None, newest_first: bool = False
) -> Iterator[TripInfo]:
    """Each page has a transaction of its own, so that a slow consumer holds up no `forget`."""
    seen, last = observations.c, sa.bindparam("after", type_=sa.BigInteger)
    query = (
        sa.select(*trips.c["id", "vehicle", "label", "start_s", "end_s", "n_samples"])
        .add_columns(seen.length_m, seen.energy_wh, seen.gauge_percent, seen.fault)
        .select_from(trips.outerjoin(observations))
        .where(trip_filter(vehicle, None, None), trips.c.id < last if newest_first else trips.c.id > last)
        # As an expression, which no index serves: the database then walks the ids, and sorts nothing.
        .where(trips.c.kind + "" == "trip")
        .order_by(trips.c.id.desc() if newest_first else trips.c.id)
        .limit(PAGE_TRIPS)
    )
    after = whole_number((2**63 - 1) * newest_first if after is None else after, "after", 0, 2**63 - 1)
    while True:
        with database.reading() as connection:
            zone, known = read_header(connection).timezone, read_vehicles(connection, -1)
            page = connection.execute(query, {"after": after}).all()
        for number, name, label, start_s, end_s, n_samples, length_m, energy_wh, percent, fault in page:
            if energy_wh is not None:
                energy_wh += 10 * percent * known[name].battery_kwh
            times = time_text(start_s, zone), time_text(end_s, zone)
            if fault:
                length_m = energy_wh = None
            yield TripInfo(number, name, label, *times, n_samples, length_m, energy_wh, fault)
        if len(page) < PAGE_TRIPS:
            return
        after = page[-1].id


def read_status(database: Database, state: State) -> Status:
    count, total = sa.func.count, sa.func.sum
    with database.reading() as connection:
        header = read_header(connection)
        n_trips, n_samples, first_s, last_s = connection.execute(
            sa.select(
                count(), total(trips.c.n_samples), sa.func.min(trips.c.start_s), sa.func.max(trips.c.end_s)
            ).where(IS_DRIVE)
        ).one()
        n_unmatched, length_m = connection.execute(
            sa.select(count(observations.c.fault), total(observations.c.length_m)).where(
                observations.c.trip.in_(sa.select(trips.c.id).where(IS_DRIVE))
            )
        ).one()
        n_vehicles = connection.execute(sa.select(count()).select_from(vehicles)).scalar_one()
        n_reports = connection.execute(sa.select(count()).select_from(charging_reports)).scalar_one()
    n_stations = len(state.planner.stations)
    network = state.network
    lat, lon = network.shape_lat, network.shape_lon
    return Status(
        trips=n_trips,
        trips_unmatched=n_unmatched,
        samples=n_samples or 0,
        vehicles=n_vehicles,
        distance_km=(length_m or 0.0) / 1000,
        first_trip=time_text(first_s, header.timezone) if n_trips else None,
        last_trip=time_text(last_s, header.timezone) if n_trips else None,
        nodes=network.n_nodes,
        edges=network.n_edges,
        edges_driven=state.edges_driven,
        stations=n_stations,
        charging_reports=n_reports,
        timezone=header.timezone,
        model=state.router.model,
        default_vehicle=header.vehicle_type,
        has_heights=network.has_heights,
        bounds=[float(lon.min()), float(lat.min()), float(lon.max()), float(lat.max())],
        map=header.map_name,
        revision=header.revision,
        map_revision=header.map_revision,
    )
