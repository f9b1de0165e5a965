"""Figures of regret and prediction error, against the round and against a swept value."""

import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from waylore.arrays import Array, Floats
from waylore.experiments.report.groups import grouped
from waylore.experiments.report.style import INK, WIDTH_IN, grid_shape, policy_styles
from waylore.experiments.report.wording import Wording, setting_name
from waylore.experiments.results import PolicyRuns, Results
from waylore.experiments.statistics import margin

MAX_PANELS = 12
_ERROR_WINDOWS = 25
_LOGARITHMIC_RATIO = 25


class Curve(NamedTuple):
    label: str
    style: dict[str, Any]
    x: Array
    samples: Sequence[Floats]
    """For each x, the value in each run."""


def regret_figure(results: Results, words: Wording) -> Figure:
    def series(outcome: PolicyRuns) -> tuple[Array, Floats]:
        return outcome.rounds, outcome.per_vehicle * words.unit.scale

    panels, report = _panels(results, series), results.experiment.settings[0].spec.report
    for curves, (_, outcomes, _, bound) in zip(panels.values(), grouped(results), strict=False):
        if bound is not None:
            rounds, vehicles = outcomes[0].rounds, outcomes[0].setting.spec.feedback.vehicles
            line = bound * np.log(rounds * vehicles) / vehicles
            style = {"color": INK, "linestyle": (0, (1, 1.6)), "linewidth": 1.3}
            curves.append(Curve("Lower bound", style, rounds, list(line[:, None])))
    return _draw(
        panels, words.rounds, words.regret_axis, log_x=report.log_rounds, log_y=_is_logarithmic(results)
    )


def error_figure(results: Results, words: Wording) -> Figure:
    def series(outcome: PolicyRuns) -> tuple[Array, Floats]:
        # Windows widen with time, since most is learned early.
        wanted = outcome.rounds[-1] * np.linspace(0, 1, _ERROR_WINDOWS + 1)[1:] ** 1.6
        ends = np.unique(np.searchsorted(outcome.rounds, wanted))
        totals = np.array([(run.error[ends], (run.best_cost + run.regret)[ends]) for run in outcome.runs])
        error, cost = np.diff(totals, prepend=0).transpose(1, 0, 2)
        return outcome.rounds[ends], 100 * error / np.maximum(cost, 1e-12)

    return _draw(_panels(results, series), words.rounds, "Prediction error (%)", height_in=2.7)


def sweep_figure(results: Results, words: Wording) -> Figure:
    """The last regret against the first swept key, with a panel for each choice of the others."""
    first = results.experiment.settings[0]
    key, *others = first.choice
    groups: dict[str, list[list[PolicyRuns]]] = {}
    for outcomes in results.outcomes:
        choice = outcomes[0].setting.choice
        groups.setdefault(setting_name({other: choice[other] for other in others}), []).append(outcomes)
    names = list(dict.fromkeys(setting.choice[key] for setting in results.experiment.settings))
    try:
        x, is_numeric = np.array(names, dtype=float), True
    except ValueError:
        x, is_numeric = np.arange(len(names), dtype=float), False
    order, panels = np.argsort(x), {}
    for title, settings in groups.items():
        curves = []
        for index, style in enumerate(policy_styles([policy.learn for policy in first.spec.policy])):
            finals = [settings[place][index].per_vehicle[:, -1] * words.unit.scale for place in order]
            marks = {"marker": "o", "markersize": 4} | ({} if is_numeric else {"linestyle": "none"})
            shift = 0 if is_numeric else 0.5 * ((index + 0.5) / len(first.labels) - 0.5)
            curves.append(
                Curve(
                    _label([each[index] for each in results.outcomes], index),
                    style | marks,
                    x[order] + shift,
                    finals,
                )
            )
        panels[title] = curves
    log_x, log_y = is_numeric and x.min() > 0 and x.max() / x.min() >= 8, _is_logarithmic(results)
    figure = _draw(panels, key, words.regret_axis, log_x=log_x, log_y=log_y, height_in=3.0, from_zero=False)
    for axes in figure.axes:
        if len(x) <= 10 or not is_numeric:
            axes.set_xticks(x, [textwrap.fill(name, 18) for name in names])
            axes.set_xticks([], minor=True)
    return figure


def _is_logarithmic(results: Results) -> bool:
    """As the file says, or else where one policy would flatten another against the axis."""
    chosen = results.experiment.settings[0].spec.report.log_regret
    if chosen is not None:
        return chosen
    finals = [[each.per_vehicle[:, -1].mean() for each in group.outcomes] for group in grouped(results)]
    return any(0 < _LOGARITHMIC_RATIO * final < max(group) for group in finals for final in group)


def _label(outcomes: Sequence[PolicyRuns], index: int) -> str:
    """One name for a policy across settings."""
    labels = {outcome.policy for outcome in outcomes}
    return labels.pop() if len(labels) == 1 else f"Policy {index + 1}"


def _panels(results: Results, series: Callable[[PolicyRuns], tuple[Array, Floats]]) -> dict[str, list[Curve]]:
    groups = grouped(results)[:MAX_PANELS]
    panels: dict[str, list[Curve]] = {group.title: [] for group in groups}
    for group in groups:
        for index, style in enumerate(policy_styles(group.learns)):
            x, samples = series(group.outcomes[index])
            label = _label([each.outcomes[index] for each in groups], index)
            panels[group.title].append(Curve(label, style, x, list(samples.T)))
    return panels


def _draw(
    panels: dict[str, list[Curve]],
    x_label: str,
    y_label: str,
    *,
    log_x: bool = False,
    log_y: bool = False,
    height_in: float = 3.5,
    from_zero: bool = True,
) -> Figure:
    shown = list(panels.items())[:MAX_PANELS]
    rows, columns = grid_shape(len(shown))
    legend = {curve.label: Line2D([], [], **curve.style) for _, curves in shown for curve in curves}
    labels = [textwrap.fill(label, 52) for label in legend]
    widest_in = 0.55 + 0.062 * min(max(map(len, legend)), 52)
    legend_columns = max(1, min(len(legend), int(WIDTH_IN / widest_in)))
    legend_rows = -(-len(legend) // legend_columns)
    height_in = (
        height_in if len(shown) == 1 else 0.3 + rows * (2.5 if columns < 3 else 2.0)
    ) + 0.2 * legend_rows
    figure = Figure((WIDTH_IN, height_in), layout="constrained")
    for place, (title, curves) in enumerate(shown):
        axes = figure.add_subplot(rows, columns, place + 1)
        for curve in curves:
            _plot(axes, curve)
        _scale(axes, curves, log_x, log_y, from_zero)
        axes.set_title(textwrap.fill(title, 105 // columns))
        axes.set_xlabel(x_label if place + columns >= len(shown) else "")
        axes.set_ylabel(y_label if place % columns == 0 else "")
    figure.legend(legend.values(), labels, loc="outside lower center", ncols=-(-len(legend) // legend_rows))
    return figure


def _plot(axes: Axes, curve: Curve) -> None:
    if len({len(runs) for runs in curve.samples}) == 1:
        samples = np.array(curve.samples).T
        mean, half_width = samples.mean(axis=0), margin(samples)
    else:
        mean, half_width = np.array([(runs.mean(), margin(runs)) for runs in curve.samples]).T
    axes.plot(curve.x, mean, **curve.style)
    low, high, colour = mean - half_width, mean + half_width, curve.style["color"]
    if "marker" in curve.style:
        axes.vlines(curve.x, low, high, color=colour, linewidth=1)
    elif np.isfinite(half_width).all():
        axes.fill_between(curve.x, low, high, color=colour, alpha=0.16, linewidth=0)


def _scale(axes: Axes, curves: list[Curve], log_x: bool, log_y: bool, from_zero: bool) -> None:
    """Fit the axes to the means, which the wide band of a few runs would otherwise squash."""
    finals = [final for curve in curves if (final := float(np.mean(curve.samples[-1]))) > 0]
    if log_x:
        axes.set_xscale("log")
    means = np.array([runs.mean() for curve in curves for runs in curve.samples])
    if log_y := log_y and bool(finals):
        axes.set_ylim(max(means[means > 0].min(), min(finals) / 20) / 1.3, means.max() * 1.6)
        axes.set_yscale("log")
    else:
        axes.set_ylim(0, min(axes.get_ylim()[1], 1.5 * means.max()) if means.max() > 0 else 1)
    last = max(curve.x[-1] for curve in curves)
    if from_zero and last > 1:
        axes.set_xlim(1 if log_x else 0, last)
    for axis, is_log in ((axes.xaxis, log_x), (axes.yaxis, log_y)):
        low, high = axis.get_view_interval()
        if not is_log:
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        elif high < 100 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axis.set_minor_formatter(NullFormatter())
