"""An experiment's results: curves with their intervals, and the two tables."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from waylore.arrays import Floats, Ints
from waylore.experiments.experiment import Experiment, Setting, Task
from waylore.experiments.records import Record
from waylore.experiments.rounds import checkpoints


def margin(samples: Floats) -> Floats:
    """Half the width of Student's 95% interval for the mean along the first axis; NaN for one sample."""
    count = len(samples)
    if count < 2:
        return np.full(samples.shape[1:], np.nan)
    half_width: Floats = stdtrit(count - 1, 0.975) * samples.std(axis=0, ddof=1) / math.sqrt(count)
    return half_width


@dataclass(frozen=True, eq=False)
class PolicyRuns:
    """All runs of one policy in one setting."""

    setting: Setting
    policy: str
    rounds: Ints
    runs: list[Record]

    @property
    def regret(self) -> Floats:
        """The total so far, of all vehicles: a row per run, and a column per entry of `rounds`."""
        return np.array([run.regret for run in self.runs])

    @property
    def per_vehicle(self) -> Floats:
        return self.regret / self.setting.spec.feedback.vehicles

    @property
    def growth(self) -> float:
        """The exponent a of the fit regret ~ T^a, over the last nine tenths of the rounds."""
        mean = self.regret.mean(axis=0)
        used = (self.rounds * 10 >= self.rounds[-1]) & (mean > 0)
        if used.sum() < 3:
            return math.nan
        # Checkpoints are unevenly spaced; each decade of rounds should weigh the same.
        log_rounds = np.log(self.rounds[used])
        return float(np.polyfit(log_rounds, np.log(mean[used]), 1, w=np.sqrt(np.gradient(log_rounds)))[0])

    @property
    def excess_percent(self) -> float:
        """Regret as a share of what the best solutions would have cost."""
        return _percent(self.regret[:, -1].sum(), sum(run.best_cost[-1] for run in self.runs))

    @property
    def error_percent(self) -> float:
        """On roads, the prediction error over the last tenth of the rounds, as a share of the true costs."""
        first = int(np.searchsorted(self.rounds, 0.9 * self.rounds[-1], side="right")) - 1
        sums = np.sum([(run.error, run.best_cost + run.regret) for run in self.runs], axis=0)
        error, cost = sums[:, -1] - (sums[:, first] if first >= 0 else 0)
        return _percent(error, cost)

    @property
    def seconds(self) -> float:
        """Of the median run, which leaves out the first one's compiling."""
        return float(np.median([run.seconds for run in self.runs]))

    @property
    def tries(self) -> dict[str, float]:
        """How often the average item of each class was played in a run."""
        seen: dict[str, list[float]] = {}
        for run in self.runs:
            for name, count in zip(run.class_names.tolist(), run.class_tries.tolist(), strict=True):
                seen.setdefault(name, []).append(count)
        return {name: float(np.mean(counts)) for name, counts in seen.items()}


class Results:
    """`outcomes[s][p]` is policy p in setting s of the sweep. `resumed` tasks were found already done."""

    def __init__(self, experiment: Experiment, records: Mapping[Task, Record], resumed: int = 0) -> None:
        self.experiment, self.resumed = experiment, resumed
        self.outcomes: list[list[PolicyRuns]] = []
        self.bounds: list[float | None] = []
        self.no_bound = ""
        for index, setting in enumerate(experiment.settings):
            spec = setting.spec
            rounds = checkpoints(spec.horizon, spec.report.points)
            self.outcomes.append(
                [
                    PolicyRuns(
                        setting,
                        label,
                        rounds,
                        [records[Task(index, run, policy)] for run in range(spec.runs)],
                    )
                    for policy, label in enumerate(setting.labels)
                ]
            )
            bounds = [records[Task(index, run, None)] for run in range(setting.bounds)]
            reasons = [record.no_bound for record in bounds if record.no_bound]
            self.no_bound = reasons[0] if reasons else self.no_bound
            self.bounds.append(float(np.mean([r.bound for r in bounds])) if bounds and not reasons else None)

    def __iter__(self) -> Iterator[PolicyRuns]:
        return (outcome for setting in self.outcomes for outcome in setting)

    @property
    def on_roads(self) -> bool:
        return all(setting.spec.problem.kind == "roads" for setting in self.experiment.settings)

    def summary(self) -> list[dict[str, Any]]:
        """A row per setting and policy, in the environment's own unit. What is undefined is None."""
        rows = []
        for outcome in self:
            final, spec = outcome.regret[:, -1], outcome.setting.spec
            mean, half_width = float(final.mean()), float(margin(final))
            figures = {
                "regret": mean,
                "regret_low": mean - half_width,
                "regret_high": mean + half_width,
                "regret_per_vehicle": mean / spec.feedback.vehicles,
                "excess_percent": outcome.excess_percent,
                "growth": outcome.growth,
                **({"error_percent": outcome.error_percent} if self.on_roads else {}),
                "seconds": outcome.seconds,
            }
            known = {name: value if math.isfinite(value) else None for name, value in figures.items()}
            rows.append({**outcome.setting.choice, "policy": outcome.policy, "n_runs": spec.runs, **known})
        return rows

    def summary_csv(self) -> bytes:
        rows = self.summary()
        return _csv(rows[0], ([_cell(value) for value in row.values()] for row in rows))

    def regret_csv(self) -> bytes:
        """One row per setting, policy, run and checkpoint. It holds nothing that depends on the clock."""

        def rows() -> Iterator[list[Any]]:
            for outcome in self:
                names = [*map(_cell, outcome.setting.choice.values()), _cell(outcome.policy)]
                rounds, vehicles = outcome.rounds.tolist(), outcome.setting.spec.feedback.vehicles
                for run, series in enumerate(outcome.regret.tolist(), 1):
                    for number, regret in zip(rounds, series, strict=True):
                        yield [*names, run, number, number * vehicles, f"{regret:.10g}"]

        swept = self.experiment.settings[0].choice
        return _csv([*swept, "policy", "run", "round", "decisions", "regret"], rows())


def _percent(part: float, whole: float) -> float:
    return float(100 * part / whole) if whole > 0 else math.nan


def _cell(value: Any) -> Any:
    """Numbers to six digits, and text that no spreadsheet takes for a formula."""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        try:
            float(value)
        except ValueError:
            return f"'{value}"
    return value


def _csv(header: Iterable[str], rows: Iterable[list[Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(rows)
    return text.getvalue().encode()
