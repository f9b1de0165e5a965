"""An experiment file, read and checked in full before any work starts."""

import functools
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from waylore.errors import InputError
from waylore.experiments.faults import SpecError, at, dotted, line_of
from waylore.experiments.inputs import Inputs
from waylore.experiments.scenario import Scenario, Unit
from waylore.experiments.spec import Spec, checked
from waylore.experiments.streams import stream
from waylore.experiments.sweeps import settings, shown
from waylore.files.toml_files import parse_toml

MAX_FILE_BYTES = 4 * 2**20
MAX_TASKS = 200_000
MAX_ROWS = 20_000_000


class Task(NamedTuple):
    setting: int
    run: int
    policy: int | None
    """None stands for the lower bound."""


@dataclass(frozen=True)
class Setting:
    """One combination of the sweep's values."""

    choice: dict[str, str]
    spec: Spec
    labels: list[str]
    bounds: int
    """For how many runs the lower bound is computed."""
    summary: str
    credit: str
    unit: Unit


@dataclass(frozen=True)
class Experiment:
    """All that a worker needs, with the content of every file that was named."""

    title: str
    settings: list[Setting]
    inputs: Inputs
    source: str

    def tasks(self) -> Iterator[Task]:
        for index, setting in enumerate(self.settings):
            for run in range(setting.spec.runs):
                yield from (Task(index, run, policy) for policy in range(len(setting.labels)))
                if run < setting.bounds:
                    yield Task(index, run, None)

    def fingerprints(self, tasks: list[Task]) -> list[str]:
        """A name for each task's result that changes with anything that the result depends on."""
        shared = []
        for spec in (setting.spec for setting in self.settings):
            tables = spec.model_dump(include={"horizon", "seed", "problem", "environment", "feedback"})
            parts = [_code_digest(), tables, spec.report.points, self.inputs.digests(tables)]
            shared.append(_digest(parts))
        names = []
        for setting, run, index in tasks:
            spec = self.settings[setting].spec
            own = (
                spec.report.lower_bound if index is None else spec.policy[index].model_dump(exclude={"label"})
            )
            names.append(_digest([shared[setting], run, own, self.inputs.digests(own)]))
        return names


def run_seed(spec: Spec, run: int) -> int:
    """The same for every policy and every setting, so that they differ by nothing but themselves."""
    return stream(spec.seed, "run", run)


def build_scenario(spec: Spec, inputs: Inputs, run: int) -> Scenario:
    # Each kind of scenario has heavy imports that the other does without.
    if spec.problem.kind == "roads":
        from waylore.experiments.road_scenario import RoadScenario

        return RoadScenario(spec, inputs, run_seed(spec, run))
    from waylore.experiments.item_scenario import ItemScenario

    return ItemScenario(spec, inputs, run_seed(spec, run))


def read_experiment(path: str | PathLike[str]) -> Experiment:
    """Raises `InputError` with the line and key of the first fault."""
    path = Path(path)
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is over {MAX_FILE_BYTES // 2**20} MiB; name large instances as files instead."
        )
    document = parse_toml(path)
    source = path.read_text(encoding="utf-8-sig")
    try:
        return plan_experiment(document, path.parent, source, path.stem)
    except SpecError as fault:
        line = line_of(source, fault.key)
        raise InputError(f"{path}{f', line {line}' if line else ''}: {fault}") from None


def plan_experiment(document: dict[str, Any], folder: Path, source: str, name: str) -> Experiment:
    """Check every setting by building its first run: the instance, and a learner for each policy."""
    inputs, planned = Inputs(folder), []
    for choice, tables in settings(document):
        try:
            with at():
                planned.append(_plan_setting(choice, checked(Spec, tables), inputs))
        except SpecError as fault:
            raise _blame_sweep(fault, choice) from None
    runs = [(setting.spec, setting.spec.runs * len(setting.labels)) for setting in planned]
    n_tasks = sum(count for _, count in runs)
    n_rows = sum(count * min(spec.horizon, spec.report.points) for spec, count in runs)
    if n_tasks > MAX_TASKS or n_rows > MAX_ROWS:
        raise SpecError(
            ("runs",),
            f"This makes {n_tasks:,} simulations and {n_rows:,} rows of results, and the limits are "
            f"{MAX_TASKS:,} and {MAX_ROWS:,}; split the experiment.",
        )
    return Experiment(planned[0].spec.title or name, planned, inputs, source)


def _plan_setting(choice: dict[str, Any], spec: Spec, inputs: Inputs) -> Setting:
    with at("feedback", "delay"):
        _ = spec.schedule
    scenario = build_scenario(spec, inputs, 0)
    labels = [
        policy.title({key.removeprefix(f"policy.{number}.").removeprefix("policy.") for key in choice})
        for number, policy in enumerate(spec.policy, 1)
    ]
    for index, policy in enumerate(spec.policy):
        scenario.player(index, policy, 0)
        if labels[index] in labels[:index]:
            raise SpecError(
                ("policy", index), f"Two policies are called {labels[index]!r}; give one a label."
            )
    bounds = (spec.runs if scenario.varies else 1) if spec.report.lower_bound else 0
    names = {key: shown(value) for key, value in choice.items()}
    return Setting(names, spec, labels, bounds, scenario.summary, scenario.credit, scenario.unit)


def _blame_sweep(fault: SpecError, choice: dict[str, Any]) -> SpecError:
    """The fault at its line of the sweep, if that is where its value came from."""
    forms = dotted(fault.key), dotted(tuple(part for part in fault.key if isinstance(part, str)))
    for key, value in choice.items():
        if any(f"{form}.".startswith(f"{key}.") or key.startswith(f"{form}.") for form in forms):
            return SpecError(("sweep", key), f"With {shown(value)}, {fault}")
    return fault


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]


@functools.cache
def _code_digest() -> str:
    """Results of another version of the code are not mixed with ours."""
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
