"""The figure of each run's last regret, which shows what a mean hides."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from waylore.arrays import Floats
from waylore.experiments.report.curves import MAX_PANELS
from waylore.experiments.report.groups import grouped
from waylore.experiments.report.style import INK, WIDTH_IN, grid_shape, policy_styles
from waylore.experiments.report.wording import Wording
from waylore.experiments.results import Results

_MOST_DOTS = 200
_LOGARITHMIC_RATIO = 25


def spread_figure(results: Results, words: Wording) -> Figure:
    groups = grouped(results)[:MAX_PANELS]
    rows, columns = grid_shape(len(groups))
    panel_in = 0.65 + 0.3 * len(groups[0].outcomes)
    figure = Figure((WIDTH_IN, rows * panel_in), layout="constrained")
    names = [[outcome.policy for outcome in group.outcomes] for group in groups]
    for place, group in enumerate(groups):
        axes = figure.add_subplot(rows, columns, place + 1)
        finals = [outcome.per_vehicle[:, -1] * words.unit.scale for outcome in group.outcomes]
        for row, (final, style) in enumerate(zip(finals, policy_styles(group.learns), strict=True)):
            _plot(axes, row, final, style["color"])
        _scale(axes, finals)
        is_named = place % columns == 0 or names[place] != names[place - 1]
        labels = [textwrap.fill(name, 40 - 6 * columns, max_lines=2) * is_named for name in names[place]]
        axes.set_yticks(range(len(finals)), labels, color=INK)
        axes.set_ylim(len(finals) - 0.5, -0.5)
        axes.grid(False, axis="y")
        axes.set_title(textwrap.fill(group.title, 80 // columns))
        axes.set_xlabel(words.regret_axis if place + columns >= len(groups) else "")
    return figure


def _plot(axes: Axes, row: int, final: Floats, colour: str) -> None:
    low, median, high = np.quantile(final, [0.25, 0.5, 0.75])
    dots = np.quantile(final, np.linspace(0, 1, min(len(final), _MOST_DOTS)), method="nearest")
    heights = row + 0.4 * ((0.5 + np.arange(len(dots)) * 0.618) % 1 - 0.5)
    axes.barh(row, high - low, 0.62, low, color=colour, alpha=0.2, linewidth=0)
    axes.plot(dots, heights, "o", color=colour, markersize=2.6, markeredgewidth=0, clip_on=False)
    axes.plot([median, median], [row - 0.31, row + 0.31], color=INK, linewidth=1.3, clip_on=False)
    axes.plot(final.mean(), row, "D", color=INK, markerfacecolor="white", markersize=4, clip_on=False)


def _scale(axes: Axes, finals: list[Floats]) -> None:
    values = np.concatenate(finals)
    most, least = values.max(), values[values > 1e-9 * values.max()].min(initial=np.inf)
    if most > _LOGARITHMIC_RATIO * min(np.median(final) for final in finals) and most > 10 * least:
        if values.min() < least:  # Runs without regret need a linear stretch.
            axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(max(least, most / 1e4))))
            axes.set_xlim(0, 1.3 * most)
        else:
            axes.set_xscale("log")
            axes.set_xlim(least / 1.3, 1.3 * most)
            axes.xaxis.set_major_locator(LogLocator(numticks=5, subs=(1, 3) if most < 100 * least else (1,)))
    else:
        axes.set_xlim(0, 1.05 * most if most > 0 else 1)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
