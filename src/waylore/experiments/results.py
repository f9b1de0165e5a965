"""An experiment's results: curves with their intervals, and the two tables."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.experiments.experiment import Experiment, Setting, Task
from waylore.experiments.records import Record, write_whole
from waylore.experiments.rounds import checkpoints
from waylore.experiments.statistics import Gap, gaps_to_winner, margin

QUANTILES = {"q10": 0.1, "q25": 0.25, "median": 0.5, "q75": 0.75, "q90": 0.9, "max": 1.0}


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
    def stops(self) -> list[Record]:
        """The runs in which a stopping rule declared a solution best."""
        return [run for run in self.runs if run.stopped_at]

    @property
    def median_stop(self) -> float:
        """The round by which half of all runs had stopped; infinite if fewer did."""
        rounds = [run.stopped_at or math.inf for run in self.runs]
        return float(np.quantile(rounds, 0.5, method="lower"))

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
        has_stops = any(outcome.stops for outcome in self)
        return [
            self._row(outcome, gap, has_stops)
            for outcomes in self.outcomes
            for outcome, gap in zip(
                outcomes, gaps_to_winner([o.regret[:, -1] for o in outcomes]), strict=True
            )
        ]

    def _row(self, outcome: PolicyRuns, gap: Gap, has_stops: bool) -> dict[str, Any]:
        final, spec = outcome.regret[:, -1], outcome.setting.spec
        mean, half_width = float(final.mean()), float(margin(final))
        row = {
            **outcome.setting.choice,
            "policy": outcome.policy,
            "n_runs": spec.runs,
            "regret": mean,
            "regret_low": mean - half_width,
            "regret_high": mean + half_width,
            "regret_per_vehicle": mean / spec.feedback.vehicles,
            "excess_percent": outcome.excess_percent,
            "growth": outcome.growth,
            **({"error_percent": outcome.error_percent} if self.on_roads else {}),
            "seconds": outcome.seconds,
            "unit": outcome.setting.unit.base,
            **{f"regret_{name}": float(np.quantile(final, share)) for name, share in QUANTILES.items()},
            "gap": gap.mean,
            "gap_low": gap.mean - gap.half_width,
            "gap_high": gap.mean + gap.half_width,
            "p_value": gap.p_value,
            "runs_behind": gap.runs_behind,
        }
        if has_stops:
            stops = outcome.stops
            row["runs_stopped"], row["runs_right"] = len(stops), sum(run.is_right for run in stops)
            row["stop_median"] = outcome.median_stop
        return {
            name: None if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in row.items()
        }

    def write_tables(self, folder: Path) -> None:
        write_whole(folder / "regret.csv", self.regret_csv())
        write_whole(folder / "summary.csv", self.summary_csv())

    def summary_csv(self) -> bytes:
        rows = self.summary()
        return _csv(rows[0], ([_cell(value) for value in row.values()] for row in rows))

    def regret_csv(self) -> bytes:
        """One row per setting, policy, run and checkpoint. It holds nothing that depends on the clock."""

        def rows() -> Iterator[list[Any]]:
            for outcome in self:
                names = [*map(_cell, outcome.setting.choice.values()), _cell(outcome.policy)]
                rounds, vehicles = outcome.rounds.tolist(), outcome.setting.spec.feedback.vehicles
                unit = outcome.setting.unit.base
                for run, series in enumerate(outcome.regret.tolist(), 1):
                    for number, regret in zip(rounds, series, strict=True):
                        yield [*names, run, number, number * vehicles, f"{regret:.10g}", unit]

        swept = self.experiment.settings[0].choice
        return _csv([*swept, "policy", "run", "round", "decisions", "regret", "unit"], rows())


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
