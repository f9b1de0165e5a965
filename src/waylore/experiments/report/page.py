"""`report.html`: one file that holds its own figures and styles."""

import base64
import math
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from matplotlib.figure import Figure

from waylore.experiments.experiment import build_scenario
from waylore.experiments.records import write_whole
from waylore.experiments.report import curves
from waylore.experiments.report.groups import grouped
from waylore.experiments.report.spread import spread_figure
from waylore.experiments.report.style import export, house_style, policy_styles
from waylore.experiments.report.summary import research_wording, summarise
from waylore.experiments.report.wording import Wording, counted, number
from waylore.experiments.results import Results
from waylore.experiments.spec import Spec

MAX_MAPPED_GROUPS = 3
_FORMATS = ("svg", "pdf")


class Highlight(NamedTuple):
    figure: str
    meaning: str


class Illustration(NamedTuple):
    name: str
    heading: str
    caption: str
    figure: Figure


def write_report(
    results: Results, folder: Path, words: Wording | None = None, highlights: Sequence[Highlight] = ()
) -> Path:
    """Write the page and, for researchers, each of its figures as SVG and PDF."""
    words = words or research_wording(results)
    experiment, figures = results.experiment, []
    with house_style():
        for name, heading, caption, figure in _illustrations(results, words):
            files = export(figure, _FORMATS if words.for_researchers else ["svg"])
            for suffix, content in files.items() if words.for_researchers else ():
                write_whole(folder / f"{name}.{suffix}", content)
            image = base64.b64encode(files["svg"]).decode()
            figures.append({"name": name, "heading": heading, "caption": caption, "image": image})
    spec = experiment.settings[0].spec
    templates = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    source = (resources.files("waylore.experiments.report") / "page.html").read_text(encoding="utf-8")
    page = templates.from_string(source).render(
        title=experiment.title,
        paragraphs=[paragraph for paragraph in spec.description.split("\n\n") if paragraph.strip()],
        setups=list(dict.fromkeys(setting.summary for setting in experiment.settings))[:3],
        credits=list(dict.fromkeys(filter(None, (setting.credit for setting in experiment.settings)))),
        facts=_facts(results, words),
        highlights=highlights,
        summary=summarise(results, words),
        colours=[style["color"] for style in policy_styles(grouped(results)[0].learns)],
        figures=figures,
        tries=_tries(results) if words.for_researchers else None,
        words=words,
        on_roads=results.on_roads,
        source=experiment.source,
    )
    write_whole(folder / "report.html", page.encode())
    return folder / "report.html"


def _facts(results: Results, words: Wording) -> list[str]:
    """What all settings have in common."""

    def facts(spec: Spec) -> list[str]:
        feedback = spec.feedback
        delay = f"{'random' if feedback.random_delay else 'fixed'} delay of {feedback.delay:g}"
        return [
            counted(spec.horizon, "round" if words.for_researchers else "trip"),
            counted(spec.runs, "run"),
            *([counted(feedback.vehicles, "vehicle")] if feedback.vehicles > 1 else []),
            *([f"batches of {feedback.batch:,}"] if feedback.batch > 1 else []),
            *([delay] if feedback.delay else []),
            *(["totals only"] if feedback.total else []),
            *([f"{feedback.seen:.0%} of costs seen"] if feedback.seen < 1 else []),
            f"seed {spec.seed}",
        ]

    first, *others = (facts(setting.spec) for setting in results.experiment.settings)
    shared = [fact for fact in first if all(fact in other for other in others)]
    return shared + ([counted(len(others) + 1, "setting")] if others else [])


def _illustrations(results: Results, words: Wording) -> Iterator[Illustration]:
    settings = results.experiment.settings
    caption = "The total so far, as the mean over the runs. Bands are 95% intervals for that mean."
    if any(bound is not None for bound in results.bounds):
        value = number(results.bounds[0]) if len(settings) == 1 and results.bounds[0] is not None else "κ"
        is_tight = settings[0].spec.report.lower_bound == "graves-lai"
        whose = "Graves and Lai" if is_tight else "Modaresi, Sauré and Vielma"
        caption += (
            f" The dotted line is {value} ln N, the bound of {whose}. In the long run, no"
            " policy that learns every instance stays below it; over a finite horizon, some do."
        )
    if results.no_bound:
        caption += f" No lower bound is drawn: {results.no_bound}"
    if len(settings) > curves.MAX_PANELS:
        caption += f" These are the first {curves.MAX_PANELS} settings; the table has all."
    yield Illustration("regret", f"{words.regret} over time", caption, curves.regret_figure(results, words))
    if words.for_researchers and settings[0].spec.runs > 1:
        caption = (
            "Each dot is one run's total. The box holds the middle half of the runs, its line is their "
            "median, and the diamond their mean."
        )
        yield Illustration("spread", "Run by run", caption, spread_figure(results, words))
    if len(settings) > 1:
        caption = "The total at the last round, with 95% intervals."
        yield Illustration("sweep", "Across the sweep", caption, curves.sweep_figure(results, words))
    if results.on_roads:
        caption = "How far the router's figure for its own route lay from that route's true expected cost."
        yield Illustration("error", "Prediction error", caption, curves.error_figure(results, words))
        yield from _maps(results, words)


def _maps(results: Results, words: Wording) -> Iterator[Illustration]:
    from waylore.experiments.report.maps import Streets, explored_map, learned_map
    from waylore.experiments.road_scenario import RoadScenario

    groups = grouped(results)
    for index, group in enumerate(groups[:MAX_MAPPED_GROUPS]):
        spec = group.outcomes[0].setting.spec
        scenario = build_scenario(spec, results.experiment.inputs, 0)
        if not isinstance(scenario, RoadScenario) or not Streets(scenario.network).has_extent:
            continue
        outcomes = [each for each in group.outcomes if _town(each.setting.spec) == _town(spec)]
        learners = [each for each, learns in zip(group.outcomes, group.learns, strict=True) if learns]
        learners = [each for each in learners if each in outcomes]
        suffix, where = (f"-{index + 1}", f": {group.title}") if len(groups) > 1 else ("", "")
        caption = (
            "The first panel shows where the physics is wrong; the others, what was believed at the end of "
            "the first run. A grey road costs what the physics says, or is still believed to."
        )
        yield Illustration(
            f"learned{suffix}", f"What was learned{where}", caption, learned_map(scenario, learners)
        )
        if words.for_researchers:
            caption = "Roads that were driven in the first run although that trip's best route avoids them."
            figure = explored_map(scenario, outcomes)
            yield Illustration(f"explored{suffix}", f"Where each policy explored{where}", caption, figure)


def _town(spec: Spec) -> tuple[object, ...]:
    """Settings that agree in this share their first run's map, truth and trips."""
    return spec.problem, spec.environment, spec.seed


def _tries(results: Results) -> dict[str, Any]:
    """For each setting and policy, a cell per class: the count, and its shade on a logarithmic scale."""
    groups = {group.title: {each.policy: each.tries for each in group.outcomes} for group in grouped(results)}
    counts = [tries for rows in groups.values() for tries in rows.values()]
    classes = list(dict.fromkeys(name for tries in counts for name in tries))
    most = max(max(tries.values(), default=0) for tries in counts)

    def cell(count: float | None) -> tuple[str, float]:
        if count is None:
            return "n/a", 0.0
        return number(count, max(count, 10)), round(0.3 * math.log1p(count) / math.log1p(most or 1), 3)

    return {
        "classes": classes,
        "groups": {
            name: {policy: [cell(tries.get(each)) for each in classes] for policy, tries in rows.items()}
            for name, rows in groups.items()
        },
    }
