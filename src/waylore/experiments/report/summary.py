"""The summary table, as the terminal and the page both show it."""

import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.experiments.report.groups import grouped
from waylore.experiments.report.wording import Wording, listed, number
from waylore.experiments.results import PolicyRuns, Results
from waylore.experiments.scenario import Unit
from waylore.experiments.statistics import Gap, gaps_to_winner, margin

_SKEWED = 3
"""A mean that is this many times the median describes no typical run."""


class Row(NamedTuple):
    policy: str
    regret: str
    others: list[str]
    mean: float
    half_width: float
    may_be_least: bool


class Summary(NamedTuple):
    headers: list[str]
    """Of the policy, the regret and the other columns."""
    groups: dict[str, list[Row]]
    """The rows of each group, by its title."""
    verdicts: dict[str, str]
    """What each group's runs do and do not show."""

    @property
    def reach(self) -> float:
        """The value that fills the page's bars: the highest interval's end, unless that is far out."""
        rows = [row for group in self.groups.values() for row in group]
        highest = max(row.mean + row.half_width for row in rows)
        return max(1e-12, min(highest, 1.5 * max(row.mean for row in rows)))


def summarise(results: Results, words: Wording) -> Summary:
    groups, verdicts, headers = {}, {}, []
    has_stops = any(outcome.stops for outcome in results)
    for title, outcomes, _, _ in grouped(results):
        finals = [outcome.per_vehicle[:, -1] * words.unit.scale for outcome in outcomes]
        gaps, rows = gaps_to_winner(finals), []
        for outcome, final, gap in zip(outcomes, finals, gaps, strict=True):
            mean, half_width = float(final.mean()), float(np.nan_to_num(margin(final)))
            others = _spread_columns(final, gap, words) | _other_columns(outcome, results.on_roads, words)
            others |= _stop_columns(outcome) if has_stops else {}
            may_be_least = len(outcomes) > 1 and len(final) > 1 and not gap.is_beyond_chance
            regret = _with_margin(mean, float(margin(final)))
            rows.append(Row(outcome.policy, regret, [*others.values()], mean, half_width, may_be_least))
            headers = ["Policy" if words.for_researchers else "Router", words.regret_axis, *others]
        names = [outcome.policy for outcome in outcomes]
        groups[title] = rows
        verdicts[title] = " ".join([*_lead(names, finals, gaps, words), *_skews(names, finals)])
    return Summary(headers, groups, verdicts)


def _with_margin(mean: float, half_width: float) -> str:
    size = max(abs(mean), np.nan_to_num(half_width))
    return number(mean, size) + (f" ± {number(half_width, size)}" if math.isfinite(half_width) else "")


def _spread_columns(final: Floats, gap: Gap, words: Wording) -> dict[str, str]:
    low, median, high = np.quantile(final, [0.1, 0.5, 0.9]).tolist()
    if not words.for_researchers:
        return {"Median": number(median)}
    return {
        "Median": number(median),
        "10% to 90%": f"{number(low)} to {number(high)}",
        "Behind the winner": "" if gap.is_winner else _with_margin(gap.mean, gap.half_width),
        "In runs": "" if gap.is_winner else f"{gap.runs_behind}/{gap.n_runs}",
    }


def _other_columns(outcome: PolicyRuns, on_roads: bool, words: Wording) -> dict[str, str]:
    columns = {"Over the best": percent(outcome.excess_percent)}
    if on_roads:
        columns["Prediction error"] = percent(outcome.error_percent)
    if words.for_researchers:
        columns["Growth"] = number(outcome.growth, 1)
        columns["Seconds a run"] = number(outcome.seconds, max(outcome.seconds, 0.1))
    return columns


def _stop_columns(outcome: PolicyRuns) -> dict[str, str]:
    stops = outcome.stops
    cells = (
        f"{len(stops)}/{len(outcome.runs)}",
        number(outcome.median_stop, 100),
        f"{sum(run.is_right for run in stops)}/{len(stops)}",
    )
    return dict(zip(("Stopped", "Median stop", "Right"), cells if stops else ("", "", ""), strict=True))


def _lead(names: list[str], finals: list[Floats], gaps: list[Gap], words: Wording) -> list[str]:
    if len(names) < 2:
        return []
    place = [gap.is_winner for gap in gaps].index(True)
    rivals = {name: gap for name, gap in zip(names, gaps, strict=True) if not gap.is_winner}
    if min(gap.n_runs for gap in gaps) < 2:
        return ["One run cannot tell a lead from chance."]
    said = f"“{names[place]}” has the least mean {words.regret.lower()}"
    if close := [f"“{name}”" for name, gap in rivals.items() if not gap.is_beyond_chance]:
        said += f", but its lead over {listed(close)} could be chance."
        if usual := [
            f"“{n}”" for n, gap in rivals.items() if gap.is_usually_behind and not gap.is_beyond_chance
        ]:
            said += f" Run by run, it does beat {listed(usual)} more often than chance would."
    else:
        p_value = max(gap.p_value for gap in rivals.values())
        said += f", and its lead is beyond chance (p {'< 0.001' if p_value < 0.001 else f'= {p_value:.3f}'})."
    medians = [float(np.median(final)) for final in finals]
    typical = int(np.argmin(medians))
    return [
        said,
        *([f"“{names[typical]}” has the least median."] if medians[typical] < medians[place] else []),
    ]


def _skews(names: list[str], finals: list[Floats]) -> list[str]:
    return [
        f"A few runs make the mean of “{name}”: its median is {number(median)}, and its worst run "
        f"{number(float(final.max()))}."
        for name, final in zip(names, finals, strict=True)
        if final.mean() > _SKEWED * (median := float(np.median(final))) and final.mean() > 1e-9
    ]


def percent(value: float) -> str:
    return f"{number(value, max(value * 10, 0.1))}%" if math.isfinite(value) else "n/a"


def research_wording(results: Results) -> Wording:
    settings = results.experiment.settings
    units = {setting.unit for setting in settings}
    has_fleet = any(setting.spec.feedback.vehicles > 1 for setting in settings)
    return Wording(
        "Regret per vehicle" if has_fleet else "Regret", units.pop() if len(units) == 1 else Unit()
    )
