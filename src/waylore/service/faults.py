"""Every way in which a request can fail, as one shape of JSON."""

import json
import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import Response

from waylore.charging.constraints import NearestCharger, NotEnoughCharge
from waylore.errors import InputError, NoSolution, WayloreError

EXPECTED_ERRORS = (WayloreError, HTTPException, RequestValidationError)

_OSRM_PATH = re.compile(r"/(route|table|nearest)/v1/")
_FAULTS_SHOWN = 10
_FIELD_CHARACTERS = 120
_REASONS = {
    "extra_forbidden": "unknown key; check its spelling",
    "model_attributes_type": "must be a JSON object",
    "model_type": "must be a JSON object",
}
_DETAILS = {
    400: "The body cannot be read. Send JSON in UTF-8, nested no deeper than the schema.",
    404: "There is nothing at this path. /docs lists the paths.",
    405: "This path does not take this method. /docs lists the methods.",
}


class ErrorBody(BaseModel):
    error: str = Field(description="A fixed code, such as `bad_input`, `no_route` or `not_enough_charge`.")
    detail: str = Field(description="The cause and the remedy, naming the field at fault.")
    missing_kwh: float | None = Field(None, description="With `not_enough_charge`: the shortfall.")
    needed_soc_percent: float | None = Field(
        None, description="With `not_enough_charge`: a starting charge that would do, or null if none would."
    )
    nearest_charger: NearestCharger | None = Field(
        None, description="With `not_enough_charge`: the station that is likeliest to be reached."
    )


class Refusal(HTTPException):
    def __init__(self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status, detail, headers)
        self.code = code


class OsrmError(Refusal):
    """A failure under one of the codes of OSRM's API."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(400, code, message)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": ErrorBody, "description": HTTPStatus(status).phrase} for status in statuses}


def describe(error: Exception) -> tuple[int, dict[str, Any]]:
    """The status and the `ErrorBody` of an expected error."""
    status, code, detail, more = 422, "bad_input", str(error), dict[str, Any]()
    match error:
        case Refusal():
            status, code, detail = error.status_code, error.code, error.detail
        case HTTPException():
            status = error.status_code
            code, detail = HTTPStatus(status).name.lower(), _DETAILS.get(status, error.detail)
        case RequestValidationError():
            detail = explain(error.errors())
        case NotEnoughCharge():
            code = "not_enough_charge"
            more = {"missing_kwh": error.missing_kwh, "needed_soc_percent": error.needed_soc_percent}
            more["nearest_charger"] = error.nearest_charger and vars(error.nearest_charger)
        case NoSolution():
            code = "no_route"
        case _ if not isinstance(error, InputError):
            status, code = 503, "unavailable"
    return status, {"error": code, "detail": detail, **more}


def fault_response(error: Exception, path: str) -> Response:
    status, fault = describe(error)
    if isinstance(error, OsrmError) or _OSRM_PATH.search(path):
        fault = {"code": fault["error"], "message": fault["detail"]}
    headers = {"Retry-After": "5"} if status == 503 else getattr(error, "headers", None)
    # ASCII, because a message may quote text that UTF-8 cannot hold.
    return Response(json.dumps(fault), status, headers, "application/json")


def explain(faults: Sequence[Mapping[str, Any]]) -> str:
    """The first few of pydantic's faults, each with the path of its field and without the value."""
    lines = []
    for fault in faults[:_FAULTS_SHOWN]:
        place = fault["loc"][1:] if fault["loc"][:1] in (("body",), ("query",)) else fault["loc"]
        if fault["type"] == "json_invalid":
            where = f" at character {place[0]}" if place else ""
            lines.append(f"body: not valid JSON{where} ({fault['ctx']['error']})")
        else:
            name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
            reason = _REASONS.get(fault["type"], fault["msg"].removeprefix("Value error, "))
            lines.append(f"{name.removeprefix('.')[:_FIELD_CHARACTERS] or 'body'}: {reason}")
    more = len(faults) - len(lines)
    return "; ".join(lines) + (f"; and {more:,} more." if more else ".")
