"""The tables of an experiment file."""

from collections.abc import Container
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from waylore.checks import unknown_name
from waylore.experiments.faults import Key, SpecError
from waylore.experiments.schedule import MAX_HORIZON, MAX_VEHICLES, Schedule
from waylore.experiments.sweeps import shown

MAX_RUNS = 100_000
MAX_POLICIES = 24
_TOO_LONG = ("features", "context_features")
"""Tables, which would drown a policy's name."""

PerItem = float | list[float]
Table = list[list[float]]
Seed = Annotated[int, Field(ge=0)]


class SpecTable(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _suggest_keys(cls, table: Any) -> Any:
        if isinstance(table, dict) and cls.model_config["extra"] == "forbid":
            for key in table:
                if key not in cls.model_fields:
                    reason = str(unknown_name("key", key, cls.model_fields))
                    raise PydanticCustomError("unknown_key", "{reason}", {"key": key, "reason": reason})
        return table


class ProblemSpec(SpecTable):
    """The other keys depend on the kind."""

    model_config = ConfigDict(extra="allow")
    kind: str

    @property
    def keywords(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class RoadProblem(SpecTable):
    kind: Literal["roads"]
    map: str = "demo"
    elevation: str | list[str] = []
    vehicle: str = "van"
    objective: Literal["energy", "time", "bottleneck"] = "energy"
    trips: Literal["random", "commute"] | None = None
    origin: int | Annotated[list[float], Field(min_length=2, max_length=2)] | None = None
    destination: int | Annotated[list[float], Field(min_length=2, max_length=2)] | None = None


class GraphProblem(SpecTable):
    kind: str
    file: str | None = None
    tail: list[int] | None = None
    head: list[int] | None = None
    nodes: int | None = None
    links: int | None = Field(default=None, ge=1)
    source: int | str | None = None
    target: int | str | None = None
    directed: bool | None = None
    work_limit: int | None = Field(default=None, ge=1)
    seed: Seed | None = None


class RoadEnvironment(SpecTable):
    kind: Literal["town", "prior", "misspecified", "table", "sumo", "tntp"] = "town"
    file: str | None = None
    seed: Seed | None = None


class ItemEnvironment(SpecTable):
    """Its `kind` is "given", "prior", or a user's `module:name`, which may take further keys."""

    kind: str = "given"
    means: list[float] | None = None
    noise: Literal["gaussian", "exponential", "uniform", "bernoulli", "log-normal"] | None = None
    noise_sd: PerItem | None = None
    correlation: float | Table | None = None
    lower: PerItem | None = None
    prior_mean: PerItem | None = None
    prior_sd: PerItem | None = None
    features: Table | None = None
    context_features: Table | None = None
    context_effects: PerItem | None = None
    drift_sd: PerItem | None = None
    switch_every: int | None = None
    later_means: Table | None = None
    availability: PerItem | None = None
    seed: Seed | None = None


class Feedback(SpecTable):
    vehicles: int = Field(default=1, ge=1, le=MAX_VEHICLES)
    batch: int = Field(default=1, ge=1, le=MAX_HORIZON)
    delay: float = Field(default=0, ge=0, le=MAX_HORIZON)
    random_delay: bool = False
    total: bool = False
    seen: float = Field(default=1.0, ge=0, le=1)


class PolicySpec(SpecTable):
    name: str | None = None
    label: str | None = Field(default=None, min_length=1, max_length=80, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")
    options: dict[str, Any] = {}
    model: str | None = None
    belief: str | None = None
    belief_options: dict[str, Any] = {}
    queued: bool = False
    learn: bool = True
    approximate: bool = False

    def title(self, swept: Container[str] = ()) -> str:
        """The label, or else the name with all that is set here, apart from the `swept` keys."""
        details = {"model": self.model, "belief": self.belief}
        for table, options in (("options", self.options), ("belief_options", self.belief_options)):
            details |= {
                f"{table}.{key}": f"{key} {shown(value)}"
                for key, value in options.items()
                if key not in _TOO_LONG
            }
        details["queued"] = "queued" if self.queued else None
        details["learn"] = None if self.learn else "never learns"
        details["approximate"] = "approximate" if self.approximate else None
        said = ", ".join(text for key, text in details.items() if text and key not in swept)
        return self.label or (self.name or "default") + (f" ({said})" if said else "")


class ReportSpec(SpecTable):
    lower_bound: bool | Literal["graves-lai"] = False
    log_rounds: bool = False
    log_regret: bool | None = None
    points: int = Field(default=200, ge=10, le=100_000)


class Spec(SpecTable):
    """An experiment file, with one choice made for each key of its sweep."""

    title: str | None = Field(default=None, max_length=200)
    description: str = ""
    horizon: int = Field(ge=1, le=MAX_HORIZON)
    runs: int = Field(default=10, ge=1, le=MAX_RUNS)
    seed: Seed = 0
    problem: ProblemSpec
    environment: dict[str, Any] = {}
    feedback: Feedback = Feedback()
    policy: list[PolicySpec] = Field(min_length=1, max_length=MAX_POLICIES)
    report: ReportSpec = ReportSpec()
    sweep: dict[str, Any] = {}

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.horizon, **self.feedback.model_dump(exclude={"total", "seen"}))


Checked = TypeVar("Checked", bound=SpecTable)


def checked(model: type[Checked], table: dict[str, Any], *key: str | int) -> Checked:
    """`table` as a `model`, or the first fault in it."""
    try:
        return model.model_validate(table)
    except ValidationError as error:
        fault = error.errors()[0]
        place = _existing(table, fault["loc"])
        if fault["type"] == "unknown_key":
            raise SpecError((*key, *place, fault["ctx"]["key"]), fault["msg"]) from None
        if fault["type"] == "missing":
            raise SpecError((*key, *place), f"The key {fault['loc'][-1]!r} is missing.") from None
        if place == ("policy",) and fault["type"] == "list_type":
            raise SpecError(place, "Write each policy as a table of its own, headed [[policy]].") from None
        wanted = "Input should be a table" if fault["type"] in ("model_type", "dict_type") else fault["msg"]
        raise SpecError((*key, *place), f"{wanted}, not {fault['input']!r:.60}.") from None


def _existing(table: Any, location: Key) -> Key:
    """The location without pydantic's names for the members of a union."""
    for depth, part in enumerate(location):
        try:
            table = table[part]
        except (LookupError, TypeError):
            return location[:depth]
    return location
