"""The summary table, as the terminal and the page both show it."""

import math
from typing import NamedTuple

from waylore.experiments.report.groups import grouped
from waylore.experiments.report.wording import Wording, number
from waylore.experiments.results import PolicyRuns, Results, margin
from waylore.experiments.scenario import Unit


class Row(NamedTuple):
    policy: str
    regret: str
    others: list[str]
    mean: float
    half_width: float
    is_least: bool


class Summary(NamedTuple):
    headers: list[str]
    """Of the policy, the regret and the other columns."""
    groups: dict[str, list[Row]]
    """The rows of each group, by its title."""

    @property
    def reach(self) -> float:
        """The value that fills the page's bars: the highest interval's end, unless that is far out."""
        rows = [row for group in self.groups.values() for row in group]
        highest = max(row.mean + row.half_width for row in rows)
        return max(1e-12, min(highest, 1.5 * max(row.mean for row in rows)))


def summarise(results: Results, words: Wording) -> Summary:
    groups, headers = {}, []
    for title, outcomes, _, _ in grouped(results):
        finals = [outcome.per_vehicle[:, -1] * words.unit.scale for outcome in outcomes]
        least, rows = min(final.mean() for final in finals), []
        for outcome, final in zip(outcomes, finals, strict=True):
            mean, half_width = float(final.mean()), float(margin(final))
            regret = number(mean) + (f" ± {number(half_width, mean)}" if len(final) > 1 else "")
            others = _other_columns(outcome, results.on_roads, words)
            is_least = len(outcomes) > 1 and mean == least
            half_width = half_width if len(final) > 1 else 0.0
            rows.append(Row(outcome.policy, regret, [*others.values()], mean, half_width, is_least))
            headers = ["Policy" if words.for_researchers else "Router", words.regret_axis, *others]
        groups[title] = rows
    return Summary(headers, groups)


def _other_columns(outcome: PolicyRuns, on_roads: bool, words: Wording) -> dict[str, str]:
    columns = {"Over the best": percent(outcome.excess_percent)}
    if on_roads:
        columns["Prediction error"] = percent(outcome.error_percent)
    if words.for_researchers:
        columns["Growth"] = number(outcome.growth, 1)
        columns["Seconds a run"] = number(outcome.seconds, max(outcome.seconds, 1))
    return columns


def percent(value: float) -> str:
    return f"{number(value, max(value * 10, 0.1))}%" if math.isfinite(value) else "n/a"


def research_wording(results: Results) -> Wording:
    settings = results.experiment.settings
    units = {setting.unit for setting in settings}
    has_fleet = any(setting.spec.feedback.vehicles > 1 for setting in settings)
    return Wording(
        "Regret per vehicle" if has_fleet else "Regret", units.pop() if len(units) == 1 else Unit()
    )
