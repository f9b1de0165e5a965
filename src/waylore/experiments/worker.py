"""One task of an experiment, as any process or thread carries it out."""

import threading

import numpy as np

from waylore.errors import InputError, WayloreError
from waylore.experiments.experiment import Experiment, Task, build_stage, run_seed
from waylore.experiments.records import Record
from waylore.experiments.rounds import play
from waylore.experiments.stage import Stage
from waylore.experiments.streams import stream

# The policies of a run follow each other, so they can share its instance and its best routes.
_last = threading.local()


def _stage(experiment: Experiment, task: Task) -> Stage:
    if getattr(_last, "experiment", None) is not experiment or _last.place != task[:2]:
        _last.stage = build_stage(experiment.settings[task.setting].spec, experiment.inputs, task.run)
        _last.experiment, _last.place = experiment, task[:2]
    stage: Stage = _last.stage
    return stage


def forget_stage() -> None:
    vars(_last).clear()


def carry_out(experiment: Experiment, task: Task) -> Record:
    setting = experiment.settings[task.setting]
    try:
        stage = _stage(experiment, task)
        return _bound(stage) if task.policy is None else _simulate(experiment, stage, task, task.policy)
    except WayloreError as error:
        who = "the lower bound" if task.policy is None else setting.labels[task.policy]
        where = "".join(f", {key} = {value}" for key, value in setting.choice.items())
        raise WayloreError(f"Run {task.run + 1} of {who}{where} failed: {error}") from None


def _bound(stage: Stage) -> Record:
    try:
        return Record(bound=stage.lower_bound())
    except InputError as error:
        return Record(no_bound=str(error))


def _simulate(experiment: Experiment, stage: Stage, task: Task, index: int) -> Record:
    spec = experiment.settings[task.setting].spec
    seed = run_seed(spec, task.run)
    player = stage.player(index, spec.policy[index], stream(seed, "policy"))
    result = play(player, spec.schedule, seed, spec.report.points)
    classes = {name: items for name, items in stage.classes.items() if len(items)}
    tries = np.array([result.tries[items].mean() for items in classes.values()])
    record = Record(
        result.regret, result.best_cost, result.error, result.seconds, np.array([*classes]), tries
    )
    if task.run == 0 and len(estimates := stage.estimates(player)):
        return record._replace(detours=result.detours, estimates=estimates)
    return record
