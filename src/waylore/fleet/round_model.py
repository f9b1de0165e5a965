"""A day's jobs and shifts on a store's roads: their matrices, and single tours under the full model."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np

from waylore.charging.constraints import BatteryConstraints
from waylore.charging.curve import PLUG_IN_S, charge_clocks
from waylore.charging.itinerary import Itinerary, StandingPower, StationVisit, TripTask
from waylore.charging.plan import Fastest, scheduled
from waylore.charging.risk import NORMAL
from waylore.charging.sites import SAME_YARD_M
from waylore.errors import InputError
from waylore.fleet.assumptions import Situation
from waylore.fleet.state import State
from waylore.roads.geometry import distance_m
from waylore.rounds.calendar import working_times
from waylore.rounds.checking import Trial
from waylore.rounds.day import Day, Duty, Jobs, Tour, Travel
from waylore.rounds.request import MAX_PROFILE_CELLS, Job, PlanOptions, Shift
from waylore.rounds.stations import useful_stations
from waylore.rounds.times import RoundTimes
from waylore.routing.access import Clearance
from waylore.routing.costing import Costing
from waylore.routing.journey import Journey, Stranded, cheapest_legs
from waylore.routing.matrix import height_wh, route_matrix
from waylore.routing.observations import Parts
from waylore.routing.places import Waypoint
from waylore.routing.request import MAX_LOAD_KG, CostOptions
from waylore.routing.route import Route

_MOST_SEARCHES = 3


class RoundModel:
    """Serves one thread."""

    def __init__(
        self, state: State, jobs: Sequence[Job], shifts: Sequence[Shift], options: PlanOptions
    ) -> None:
        self._state, self._shifts, self._options = state, shifts, options
        windows_s, hours_s = working_times(jobs, shifts, options.date, ZoneInfo(state.header.timezone))
        self.start_s = float(hours_s.min())
        """The Unix time from which the day's seconds count."""
        depots = list(dict.fromkeys((shift.lat, shift.lon) for shift in shifts))
        job_points = [(job.lat, job.lon) for job in jobs]
        self._stations = useful_stations(
            state.planner.station_estimates(), np.array(depots), np.array(job_points)
        )
        self._points = job_points + depots
        for each in self._stations:
            point = each.station.lat, each.station.lon
            self._points.append(next((d for d in depots if distance_m(*d, *point) <= SAME_YARD_M), point))
        self._has_loads = any(job.load_kg for job in jobs)
        self._located: dict[tuple[Clearance, int], Waypoint | InputError] = {}
        self._last_parts: tuple[tuple[Tour, str], list[Parts]] | None = None

        profiles: dict[object, int] = {}
        queue_s = np.array([each.queue_s + PLUG_IN_S for each in self._stations])
        power_kw, duties = np.array([each.power_kw for each in self._stations]), []
        for index, (shift, span_s) in enumerate(zip(shifts, (hours_s - self.start_s).tolist(), strict=True)):
            vehicle = self.situation(index, 0.0, span_s[0]).conditions.vehicle
            full_wh = 1000 * vehicle.battery_kwh
            duty = Duty(
                depot=len(jobs) + depots.index((shift.lat, shift.lon)),
                start_s=span_s[0],
                end_s=span_s[1],
                capacity_kg=MAX_LOAD_KG if shift.capacity_kg is None else shift.capacity_kg,
                profile=profiles.setdefault((vehicle.physics, vehicle.size), len(profiles)),
                full_wh=full_wh,
                start_wh=full_wh * (shift.soc_percent / 100),
                reserve_wh=full_wh * (options.reserve_percent / 100),
                queue_s=queue_s,
                clocks=charge_clocks(vehicle, power_kw),
            )
            duties.append(duty)
        if len(profiles) * len(self._points) ** 2 > MAX_PROFILE_CELLS:
            raise InputError(
                f"{len(profiles)} types of vehicle need too many matrices for {len(jobs):,} jobs: the "
                f"limit is {MAX_PROFILE_CELLS // len(self._points) ** 2}. Plan each depot on its own."
            )
        stop_s, load_kg = np.array([(job.stop_s, job.load_kg) for job in jobs]).reshape(-1, 2).T
        self.day = Day(Jobs(stop_s, load_kg, *(windows_s - self.start_s).T), duties, len(jobs) + len(depots))
        self._depot_names = {d.depot: f"depot of {s.vehicle!r}" for d, s in zip(duties, shifts, strict=True)}
        self.off_map: dict[int, str] = {}
        """Why a place could not be put on the roads."""

    def situation(self, shift: int, load_kg: float, at_s: float) -> Situation:
        """Where no job has a load, the vehicle carries what it usually does."""
        return self._state.assumptions.situation(
            self._shifts[shift].vehicle,
            load_kg if self._has_loads else None,
            self._options.temperature_c,
            datetime.fromtimestamp(self.start_s + at_s, UTC),
        )

    def travels(self, objective: str) -> list[Travel]:
        profiles = [duty.profile for duty in self.day.shifts]
        return [self._travel(profiles.index(profile), objective) for profile in range(max(profiles) + 1)]

    def _costing(self, situation: Situation, objective: str) -> Costing:
        options = CostOptions(objective=objective, avoid=self._options.avoid)
        return self._state.router.costing(situation.conditions, options)

    def _locate(self, place: int, clearance: Clearance) -> Waypoint | InputError:
        if (found := self._located.get((clearance, place))) is None:
            name = self._depot_names.get(place, "job")
            try:
                found = self._state.router.locator.locate(self._points[place], name, clearance)
            except InputError as error:
                found = error
            self._located[clearance, place] = found
        return found

    def _travel(self, shift: int, objective: str) -> Travel:
        """At the middle of the shift and with half a usual load. Other hours fill in where a road is shut."""
        day, duty, n_places = self.day, self.day.shifts[shift], len(self._points)
        load_kg = min(day.jobs.load_kg.sum() / len(day.shifts), duty.capacity_kg) / 2
        figures, heights_wh = np.full((2, n_places, n_places), np.inf), np.zeros(n_places)
        for share in 0.5, 0.0, 1.0:
            situation = self.situation(shift, load_kg, duty.start_s + share * (duty.end_s - duty.start_s))
            costing, places, spots = self._costing(situation, objective), [], []
            for place in range(n_places):
                if not isinstance(found := self._locate(place, costing.clearance), InputError):
                    places.append(place)
                    spots.append(found.place)
                elif day.n_jobs <= place < day.first_station:
                    raise found
                else:
                    self.off_map[place] = str(found)
            matrix, heights_wh[places] = route_matrix(costing, spots, spots), height_wh(costing, spots)
            loss_wh = np.maximum(matrix.energy_wh - heights_wh[places] + heights_wh[places, None], 0)
            cells = np.ix_(range(2), places, places)
            figures[cells] = np.where(figures[cells] < np.inf, figures[cells], [matrix.duration_s, loss_wh])
            if not costing.has_events or np.isfinite(figures[cells]).all():
                break
        weighting = costing.weighting()
        if not costing.has_bound(weighting):
            costing.prepare(weighting)
        figures[1, :, : day.n_jobs] += situation.standing_w.mean * day.jobs.stop_s / 3600
        return Travel(figures[0], figures[1], heights_wh)

    def drive(self, tour: Tour, objective: str, assumed: RoundTimes) -> Trial:
        day, duty, path = self.day, self.day.shifts[tour.shift], self.day.path(tour)
        situation = self.situation_of(tour, assumed)
        costing = self._costing(situation, objective)
        waypoints = []
        for index, place in enumerate(path):
            if isinstance(found := self._locate(place, costing.clearance), InputError):
                raise Stranded(max(index - 1, 0))
            waypoints.append(found)
        unloaded_kg = np.cumsum(
            [day.jobs.load_kg[place] if place < day.n_jobs else 0.0 for place in path[:-1]]
        )
        loads_kg = np.maximum(situation.conditions.payload_kg - unloaded_kg, 0).round(6).tolist()
        stands_s = [0.0, *(assumed.ends_s - assumed.begins_s + assumed.waits_s)[:-1].tolist()]
        journey = Journey([each.place for each in waypoints], path, stands_s, loads_kg)
        journey, legs = self._legs(costing, journey, tour, assumed)

        visits = {
            leg: StationVisit(place - day.first_station, self._stations[place - day.first_station].queue_s)
            for leg, place in enumerate(tour.places)
            if place >= day.first_station
        }
        confidence = self._options.confidence
        battery = BatteryConstraints(
            duty.full_wh, duty.start_wh, duty.reserve_wh, duty.reserve_wh, confidence
        )
        task = TripTask(
            self._state.router, costing, StandingPower(*situation.standing_w), battery, situation.gauge
        )
        itinerary = Itinerary(task, journey, legs, visits)
        stations = [self._stations[visit.station] for visit in visits.values()]
        plan = scheduled(itinerary, [(each.station, each.queue_s, each.power_kw) for each in stations])
        score = NORMAL.inv_cdf(confidence ** (1 / len(itinerary.stretches)))
        needed_wh = np.array([(each.energy_wh + score * each.sd_wh).max() for each in itinerary.stretches])
        charging_s = np.array([stop.duration_s for stop in plan.stops]) if plan else np.zeros(len(visits))
        ends = [each for each, place in zip(waypoints, path, strict=True) if place < day.first_station]
        plan = plan and replace(plan, fastest=Fastest.of(plan), waypoints=ends)
        return Trial(np.array([leg.duration_s for leg in legs]), charging_s, needed_wh, plan)

    def situation_of(self, tour: Tour, times: RoundTimes) -> Situation:
        load_kg = float(self.day.jobs.load_kg[self.day.jobs_of(tour)].sum())
        return self.situation(tour.shift, load_kg, times.departure_s)

    def _legs(
        self, costing: Costing, journey: Journey, tour: Tour, assumed: RoundTimes
    ) -> tuple[Journey, list[Route]]:
        """A tour that is only timed again keeps its roads, unless it would then meet a closure."""
        key = tour, costing.options.objective
        parts = self._last_parts[1] if self._last_parts and self._last_parts[0] == key else None
        for _ in range(_MOST_SEARCHES):
            parts = parts or cheapest_legs(costing, costing.weighting(), journey).parts
            journey, legs = self._timed(costing, journey, parts, tour, assumed)
            if not (shut := [leg for leg, route in enumerate(legs) if route.shut_part is not None]):
                self._last_parts = key, parts
                return journey, legs
            parts = None
        raise Stranded(shut[0])

    def _timed(
        self, costing: Costing, journey: Journey, parts: list[Parts], tour: Tour, assumed: RoundTimes
    ) -> tuple[Journey, list[Route]]:
        """Each leg at its own hour and load, with the wait for each window."""
        jobs, work_s = self.day.jobs, (assumed.ends_s - assumed.begins_s).tolist()
        at_s, stands_s, legs = 0.0, [0.0], []
        for leg, place in enumerate(self.day.path(tour)[1:]):
            legs.append(route := costing.route(parts[leg], at_s, journey.payload_kg[leg]))
            route.place, at_s = journey.places[leg], at_s + route.duration_s
            opens_s = jobs.earliest_s.item(place) - assumed.departure_s if place < self.day.n_jobs else 0.0
            stands_s.append(max(opens_s - at_s, 0.0) + work_s[leg])
            at_s += stands_s[-1]
        return journey._replace(stop_s=stands_s[:-1]), legs
