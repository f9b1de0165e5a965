"""One task of an experiment, as any process or thread carries it out."""

import threading

import numpy as np

from waylore.errors import InputError, WayloreError
from waylore.experiments.experiment import Experiment, Task, build_scenario, run_seed
from waylore.experiments.records import Record
from waylore.experiments.rounds import play
from waylore.experiments.scenario import Scenario
from waylore.experiments.streams import stream
from waylore.experiments.user_code import blaming_user_code

# The policies of a run follow each other, so they can share its instance and its best routes.
_last = threading.local()


def _scenario(experiment: Experiment, task: Task) -> Scenario:
    if getattr(_last, "experiment", None) is not experiment or _last.place != task[:2]:
        _last.scenario = build_scenario(experiment.settings[task.setting].spec, experiment.inputs, task.run)
        _last.experiment, _last.place = experiment, task[:2]
    scenario: Scenario = _last.scenario
    return scenario


def forget_scenario() -> None:
    vars(_last).clear()


def carry_out(experiment: Experiment, task: Task) -> Record:
    setting = experiment.settings[task.setting]
    try:
        with blaming_user_code():
            scenario = _scenario(experiment, task)
            if task.policy is None:
                return _bound(scenario)
            return _simulate(experiment, scenario, task, task.policy)
    except WayloreError as error:
        who = "the lower bound" if task.policy is None else setting.labels[task.policy]
        where = "".join(f", {key} = {value}" for key, value in setting.choice.items())
        raise WayloreError(f"Run {task.run + 1} of {who}{where} failed: {error}") from error.__cause__


def _bound(scenario: Scenario) -> Record:
    try:
        return Record(bound=scenario.lower_bound())
    except InputError as error:
        return Record(no_bound=str(error))


def _simulate(experiment: Experiment, scenario: Scenario, task: Task, index: int) -> Record:
    spec = experiment.settings[task.setting].spec
    seed = run_seed(spec, task.run)
    player = scenario.player(index, spec.policy[index], stream(seed, "policy"))
    result = play(player, spec.schedule, seed, spec.report.points)
    classes = {name: items for name, items in scenario.classes.items() if len(items)}
    tries = np.array([result.tries[items].mean() for items in classes.values()])
    record = Record(
        result.regret, result.best_cost, result.error, result.seconds, np.array([*classes]), tries
    )
    if result.stopped_at is not None:
        record = record._replace(stopped_at=result.stopped_at, found_gap=result.found_gap)
    if task.run == 0 and len(estimates := scenario.estimates(player)):
        return record._replace(detours=result.detours, estimates=estimates)
    return record
