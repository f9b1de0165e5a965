"""Which outcomes a report shows side by side."""

from dataclasses import replace
from typing import NamedTuple

from waylore.experiments.report.wording import setting_name
from waylore.experiments.results import PolicyRuns, Results

_MAX_SETTINGS_TOGETHER = 8


class Group(NamedTuple):
    title: str
    outcomes: list[PolicyRuns]
    learns: list[bool]
    bound: float | None = None


def grouped(results: Results) -> list[Group]:
    """A group for each setting. A lone policy's settings form one group, and take the policies' place."""
    settings = results.experiment.settings
    is_lone = len({label for setting in settings for label in setting.labels}) == 1
    if is_lone and 1 < len(settings) <= _MAX_SETTINGS_TOGETHER and not settings[0].bounds:
        renamed = [replace(outcome, policy=setting_name(outcome.setting.choice)) for outcome in results]
        return [Group(settings[0].labels[0], renamed, [True] * len(renamed))]
    return [
        Group(setting_name(setting.choice), outcomes, [each.learn for each in setting.spec.policy], bound)
        for setting, outcomes, bound in zip(settings, results.outcomes, results.bounds, strict=True)
    ]
