"""The paths that list, set and erase vehicles and trips."""

from dataclasses import MISSING, dataclass, fields
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import ConfigDict, Field, create_model

from waylore.energy.vehicle import PRESETS, Vehicle
from waylore.errors import InputError
from waylore.fleet.fleet import Fleet
from waylore.fleet.results import ForgetResult, Status, TripInfo, VehicleInfo
from waylore.fleet.vehicles import NamedType, VehicleChange
from waylore.service import limits
from waylore.service.answers import Answer
from waylore.service.bodies import Body
from waylore.service.lanes import Lanes

_FIGURES: dict[str, Any] = {
    field.name: (field.type, ... if field.default is MISSING else field.default) for field in fields(Vehicle)
} | {"charge_curve": (list[list[float]] | None, None)}
TypeBody: Any = create_model("TypeBody", __base__=Body, __doc__=Vehicle.__doc__, **_FIGURES)
Preset: Any = Literal[tuple(PRESETS)]


class ChangeBody(Body):
    """What is left out stays as it is."""

    type: Preset | TypeBody | None = None
    """A preset's name, or the figures of a data sheet. It is never read as a file's name."""
    battery_kwh: float | None = None
    """The usable size. It outlasts later changes of type."""

    def named_type(self) -> NamedType | None:
        if isinstance(self.type, str):
            return self.type, PRESETS[self.type]
        return None if self.type is None else ("custom", Vehicle(**vars(self.type)))


class VehicleBody(ChangeBody):
    id: str


class VehiclesBody(Body):
    vehicles: list[VehicleBody] = Field(max_length=limits.PAGE_ROWS)


class VehiclesQuery(Body):
    model_config = ConfigDict(strict=False)

    after: str | None = None
    """The `next_after` of the page before."""
    limit: int | None = Field(None, ge=1, le=limits.PAGE_ROWS)
    """Without it, all vehicles come at once."""


class TripsQuery(Body):
    model_config = ConfigDict(strict=False)

    vehicle: str | None = None
    newest_first: bool = False
    after: int | None = Field(None, ge=0, lt=2**63)
    """The `next_after` of the page before."""
    limit: int = Field(limits.PAGE_ROWS, ge=1, le=limits.PAGE_ROWS)


@dataclass(frozen=True)
class VehiclePage:
    """In the order of their ids. `next_after` is null on the last page."""

    vehicles: list[VehicleInfo]
    next_after: str | None = None


@dataclass(frozen=True)
class TripPage:
    """In the order in which they were stored. `next_after` is null on the last page."""

    trips: list[TripInfo]
    next_after: int | None


def add_vehicle_paths(api: APIRouter, fleet: Fleet, lanes: Lanes) -> None:
    @api.get("/v1/vehicles", response_model=VehiclePage, tags=["Vehicles"])
    async def vehicles(query: Annotated[VehiclesQuery, Query()], request: Request) -> Answer:
        """The vehicles, with what has been learned of each."""

        def page() -> VehiclePage:
            if query.limit is None:
                return VehiclePage(fleet.vehicles(after=query.after))
            found = fleet.vehicles(after=query.after, limit=query.limit + 1)
            return VehiclePage(found[: query.limit], found[-2].id if len(found) > query.limit else None)

        return await lanes.store.answer(request, page)

    @api.post("/v1/vehicles", response_model=VehiclePage, tags=["Vehicles"])
    async def set_vehicles(body: VehiclesBody, request: Request) -> Answer:
        """Add or change several vehicles: all of them or none."""
        changes = []
        for index, each in enumerate(body.vehicles):
            try:
                changes.append(VehicleChange(each.id, each.named_type(), each.battery_kwh))
            except InputError as error:
                raise InputError(f"vehicles[{index}]: {error}") from None
        return await lanes.changes.answer(request, lambda: VehiclePage(fleet.set_vehicles(changes).vehicles))

    @api.put("/v1/vehicles/{id:path}", response_model=VehicleInfo, tags=["Vehicles"])
    async def set_vehicle(id: str, body: ChangeBody, request: Request) -> Answer:
        """Add a vehicle, or change its type or its battery."""
        change = VehicleChange(id, body.named_type(), body.battery_kwh)
        return await lanes.changes.answer(request, lambda: fleet.set_vehicles([change]).vehicles[0])

    @api.delete("/v1/vehicles/{id:path}", response_model=ForgetResult, tags=["Vehicles"])
    async def forget_vehicle(id: str, request: Request) -> Answer:
        """Erase a vehicle with its trips and reports, and unlearn what they taught."""
        return await lanes.changes.answer(request, lambda: fleet.forget(vehicle=id))

    @api.put("/v1/default-vehicle", response_model=Status, tags=["Vehicles"])
    async def set_default_vehicle(body: ChangeBody, request: Request) -> Answer:
        """Change the type of requests that name no vehicle, and of vehicles that were never given one."""

        def change() -> Status:
            fleet.set_default_vehicle(type=body.named_type(), battery_kwh=body.battery_kwh)
            return fleet.status()

        return await lanes.changes.answer(request, change)

    @api.get("/v1/trips", response_model=TripPage, tags=["Vehicles"])
    async def trips(query: Annotated[TripsQuery, Query()], request: Request) -> Answer:
        """The stored trips, of one vehicle or of all."""

        def page() -> TripPage:
            found = fleet.trips(
                vehicle=query.vehicle,
                after=query.after,
                limit=query.limit + 1,
                newest_first=query.newest_first,
            )
            return TripPage(found[: query.limit], found[-2].id if len(found) > query.limit else None)

        return await lanes.store.answer(request, page)

    @api.delete("/v1/trips/{id}", response_model=ForgetResult, tags=["Vehicles"])
    async def forget_trip(id: int, request: Request) -> Answer:
        """Erase one trip, and unlearn what it taught."""
        return await lanes.changes.answer(request, lambda: fleet.forget(trip_id=id))
