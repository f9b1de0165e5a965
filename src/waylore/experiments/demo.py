"""The demo: a simulated fleet learns a town, beside a router that never does."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from waylore.errors import InputError
from waylore.experiments.experiment import Experiment, plan_experiment
from waylore.experiments.faults import SpecError
from waylore.experiments.inputs import DEMO_MAP
from waylore.experiments.report.page import Highlight, write_report
from waylore.experiments.report.summary import percent
from waylore.experiments.report.wording import Wording, number
from waylore.experiments.results import Results
from waylore.experiments.scenario import Unit
from waylore.experiments.statistics import gaps_to_winner
from waylore.roads.town import TOWN_NAME
from waylore.routing.models import DEFAULT_MODEL

TRIPS, RUNS = 1500, 4
WORDING = Wording("Energy wasted", Unit("kWh", 1e-3, "Wh"), "Trips driven", for_researchers=False)
NOTICE = (
    "The roads are real, but the traffic is simulated: these figures show how the routers learn, "
    "and not what a real fleet would save."
)

_ROUTERS: list[dict[str, Any]] = [
    {"label": "Physics alone, never learns", "name": "greedy", "model": "loss", "learn": False},
    {"label": f"waylore's default: {DEFAULT_MODEL} model"},
    {"label": "Thesis: Thompson, road by road", "name": "thompson", "model": "rectified"},
    {"label": "Thesis: greedy, road by road", "name": "greedy", "model": "rectified"},
]
_DESCRIPTION = (
    "A fleet of electric vans drives between random junctions. Every router starts from the same physics, "
    "which knows lengths, hills and speed limits, but not the jams, red lights and rough roads. "
    "The pooled model adds a guess at the usual stops. "
    f"After each trip, it is told the energy used on each road.\n\n{NOTICE}"
)


def plan_demo(map_file: Path | None = None, elevation: Sequence[Path] = ()) -> Experiment:
    document = {
        "title": f"A fleet learns {TOWN_NAME if map_file is None else map_file.resolve().name}"[:200],
        "description": _DESCRIPTION,
        "horizon": TRIPS,
        "runs": RUNS,
        "problem": {
            "kind": "roads",
            "map": DEMO_MAP if map_file is None else str(map_file.absolute()),
            "elevation": [str(path.absolute()) for path in elevation],
        },
        "environment": {"seed": 0},
        "policy": _ROUTERS,
    }
    try:
        return plan_experiment(document, Path(), source="", name="demo")
    except SpecError as fault:  # The user wrote no file, so a key would mean nothing.
        raise InputError(fault.reason) from None


def write_demo(results: Results, folder: Path) -> Path:
    physics, ours, *learners = results.outcomes[0]
    wasted_kwh = {each: each.regret[:, -1] / 1000 for each in results}
    rival = min([*learners, physics], key=lambda each: wasted_kwh[each].mean())
    highlights = []
    for other, name in (rival, f"the best rival, “{rival.policy}”"), (physics, "the physics alone"):
        mine, theirs = float(wasted_kwh[ours].mean()), float(wasted_kwh[other].mean())
        is_sure = any(gap.is_beyond_chance for gap in gaps_to_winner([wasted_kwh[ours], wasted_kwh[other]]))
        meaning = f"energy wasted than with {name}: {number(mine)} against {number(theirs)} kWh"
        if theirs > 0:
            highlights.append(
                Highlight(_change(mine, theirs), meaning + ("" if is_sure else ", maybe by chance"))
            )
    meaning = f"error in a trip's predicted energy, against {percent(rival.error_percent)} for the best rival"
    results.write_tables(folder)
    return write_report(
        results, folder, WORDING, [*highlights, Highlight(percent(ours.error_percent), meaning)]
    )


def _change(ours: float, theirs: float) -> str:
    return f"{abs(1 - ours / theirs):.0%} {'less' if ours <= theirs else 'more'}"
