"""Maps of a run on roads: what each policy learned, and where it explored."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path

from waylore.arrays import Bools, Floats, Ints
from waylore.experiments.report.style import INK, MUTED, WIDTH_IN, grid_shape
from waylore.experiments.results import PolicyRuns
from waylore.experiments.road_scenario import RoadScenario
from waylore.roads.geometry import METRES_PER_DEGREE
from waylore.roads.network import Network
from waylore.roads.ragged import runs, starts

MAX_PANELS = 9
_VECTOR_POINTS = 30_000
"""A map with more is drawn as a picture, which keeps the files small."""
_BACKDROP = "#d9dde3"

_RATIO_STEPS = (0.6, 0.85, 1.15, 1.5, 2, 3)
_RATIO_COLOURS = ("#2166ac", "#74add1", "#c9ced6", "#f7c873", "#f08c3c", "#d1402b", "#7a1338")
_COUNT_COLOURS = ("#f7d488", "#f5a04c", "#e2582f", "#b01f4b", "#5a1760")


class Streets:
    """A network's lines in metres. The two directions of a road are drawn as one."""

    def __init__(self, network: Network) -> None:
        self._network = network
        east = network.shape_lon * np.cos(np.radians(network.lat.mean()))
        self._points = METRES_PER_DEGREE * np.column_stack(
            [east - east[0], network.shape_lat - network.lat[0]]
        )
        self._is_drawn = (network.reverse < 0) | (network.reverse > np.arange(network.n_edges))
        self.width_pt = float(np.clip(36 / np.sqrt(network.n_edges), 0.15, 1.1))

    @property
    def has_extent(self) -> bool:
        return bool(np.ptp(self._points, axis=0).max() > 0)

    def town_edges(self) -> Ints:
        """The edges to frame. Extracts often trail a few long roads, which would shrink the town to a dot."""
        network = self._network
        places = np.column_stack([network.lat, network.lon])
        low, high = np.quantile(places, [0.02, 0.98], axis=0, method="nearest")
        is_near = (np.abs(places - (low + high) / 2) <= 0.65 * (high - low)).all(axis=1)
        edges = np.flatnonzero(is_near[network.tail] & is_near[network.head])
        return edges if len(edges) else np.arange(network.n_edges)

    def both_ways(self, values: Floats | Ints) -> Floats:
        reverse = self._network.reverse
        return np.where(reverse >= 0, values[reverse], 0).astype(np.float64) + values

    def points(self, edges: Ints) -> tuple[Floats, Ints]:
        """The edges' points, and where each edge's begin."""
        sizes = np.diff(self._network.shape_start)[edges]
        return self._points[runs(self._network.shape_start[edges], sizes)], starts(sizes)[:-1]

    def draw(self, axes: Axes, chosen: Bools, colour: str, weight: float) -> None:
        """One path for all the chosen roads, which is many times as fast as one for each."""
        points, first = self.points(np.flatnonzero(chosen & self._is_drawn))
        if len(points):
            codes = np.full(len(points), Path.LINETO)
            codes[first] = Path.MOVETO
            style: dict[str, Any] = {"capstyle": "round", "joinstyle": "round", "fill": False}
            patch = PathPatch(Path(points, codes), color=colour, linewidth=weight * self.width_pt, **style)
            patch.set_rasterized(len(self._points) > _VECTOR_POINTS)
            patch.set_in_layout(False)
            axes.add_artist(patch)


def learned_map(scenario: RoadScenario, learners: Sequence[PolicyRuns]) -> Figure:
    """The truth, and each learner's estimate at the end of the first run, both over the physics."""
    streets, (physics, truth) = Streets(scenario.network), scenario.physics_and_truth()
    panels = [("The truth", truth), *((each.policy, each.runs[0].estimates) for each in learners)][
        :MAX_PANELS
    ]
    figure, all_axes = _sheet(streets, scenario.network, streets.town_edges(), [title for title, _ in panels])
    for axes, (_, values) in zip(all_axes, panels, strict=True):
        ratio = streets.both_ways(values) / np.maximum(streets.both_ways(physics), 1e-9)
        step = np.digitize(ratio, _RATIO_STEPS)
        for index in sorted(range(len(_RATIO_COLOURS)), key=lambda index: abs(index - 2)):
            streets.draw(axes, step == index, _RATIO_COLOURS[index], 1.0 if index == 2 else 1.5)
    what = "Energy lost" if scenario.objective == "energy" else "Time"
    _key(
        figure,
        f"{what}, as a multiple of the physics estimate",
        _RATIO_COLOURS,
        [f"{s:g}" for s in _RATIO_STEPS],
    )
    return figure


def explored_map(scenario: RoadScenario, outcomes: Sequence[PolicyRuns]) -> Figure:
    """How often each policy drove each road in the first run, although the best route did not."""
    streets, trip, outcomes = Streets(scenario.network), scenario.trips.only, outcomes[:MAX_PANELS]
    counts = [streets.both_ways(outcome.runs[0].detours) for outcome in outcomes]
    is_best = np.zeros(scenario.network.n_edges)
    is_best[trip.best_edges if trip else []] = 1
    seen = np.flatnonzero(sum(counts) + is_best) if trip and is_best.any() else streets.town_edges()
    figure, all_axes = _sheet(streets, scenario.network, seen, [outcome.policy for outcome in outcomes])
    steps = (1, 3, 10, 30, 100) if max(count.max() for count in counts) < 1000 else (1, 10, 100, 300, 1000)
    for axes, count in zip(all_axes, counts, strict=True):
        step = np.digitize(count, steps)
        streets.draw(axes, step == 0, _BACKDROP, 0.9)
        for index, colour in enumerate(_COUNT_COLOURS):
            streets.draw(axes, step == index + 1, colour, 1.0 + 0.4 * index)
        streets.draw(axes, streets.both_ways(is_best) > 0, "#0072b2", 2.4)
    title = "Times driven off the best route" + (", which is blue" if trip else "")
    _key(figure, title, (_BACKDROP, *_COUNT_COLOURS), [f"{step:,}" for step in steps])
    return figure


def _sheet(streets: Streets, network: Network, edges: Ints, titles: list[str]) -> tuple[Figure, list[Axes]]:
    """Empty panels that frame the edges, with room for a key below. Positions are worked out in inches."""
    points = streets.points(edges)[0]
    middle, extent = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
    rows, columns = grid_shape(len(titles))
    gap, key_height = 0.12, 0.62
    width = min((WIDTH_IN - gap * (columns + 1)) / columns, 4.5)
    height = width * float(np.clip(extent[1] / max(extent[0], 1e-9), 0.5, 1.1))
    titles = [textwrap.fill(title, int(width * 16), max_lines=3) for title in titles]
    head = 0.14 + 0.15 * max(title.count("\n") + 1 for title in titles)
    figure = Figure((WIDTH_IN, rows * (height + head) + key_height))
    metres_per_inch = 1.04 * max(extent[0] / width, extent[1] / height, 1e-6)
    half = metres_per_inch * np.array([width, height]) / 2
    left = (WIDTH_IN - columns * width - (columns - 1) * gap) / 2
    all_axes = []
    for place, title in enumerate(titles):
        row, column = divmod(place, columns)
        box = left + column * (width + gap), key_height + (rows - 1 - row) * (height + head), width, height
        axes = _bare_axes(figure, box)
        axes.set(
            xlim=(middle[0] - half[0], middle[0] + half[0]), ylim=(middle[1] - half[1], middle[1] + half[1])
        )
        axes.set_title(title, pad=4, y=1.0)
        all_axes.append(axes)
    if network.has_positions:
        _scale_bar(figure, left, metres_per_inch)
    return figure, all_axes


def _bare_axes(figure: Figure, box_in: tuple[float, float, float, float]) -> Axes:
    left, bottom, width, height = np.array(box_in) / np.tile(figure.get_size_inches(), 2)
    axes = figure.add_axes((left, bottom, width, height))
    axes.set_axis_off()
    return axes


def _scale_bar(figure: Figure, left_in: float, metres_per_inch: float) -> None:
    decade = 10 ** np.floor(np.log10(metres_per_inch))
    length_m = decade * max(step for step in (1, 2, 5) if step * decade <= metres_per_inch)
    inches = figure.dpi_scale_trans
    ends = [left_in, left_in + length_m / metres_per_inch]
    figure.add_artist(Line2D(ends, [0.27, 0.27], color=INK, linewidth=1.2, transform=inches))
    label = f"{length_m / 1000:g} km" if length_m >= 1000 else f"{length_m:g} m"
    figure.text(left_in, 0.09, label, fontsize=8, color=MUTED, transform=inches)


def _key(figure: Figure, title: str, colours: Sequence[str], bounds: Sequence[str]) -> None:
    step_in, inches = 0.42, figure.dpi_scale_trans
    left = (WIDTH_IN - step_in * len(colours)) / 2
    for index, colour in enumerate(colours):
        figure.add_artist(
            Rectangle((left + index * step_in, 0.23), step_in, 0.09, fc=colour, transform=inches)
        )
    for index, bound in enumerate(bounds, 1):
        figure.text(
            left + index * step_in, 0.09, bound, ha="center", fontsize=8, color=MUTED, transform=inches
        )
    figure.text(WIDTH_IN / 2, 0.39, title, ha="center", fontsize=8.5, transform=inches)
