"""The environment that an `[environment]` table describes, and the prior that learners start from."""

from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.checks import per_item, positive, unknown_name
from waylore.experiments.changing import ChangingEnvironment
from waylore.experiments.environments import Environment
from waylore.experiments.faults import SpecError, at, checked_call, of_kind
from waylore.experiments.inputs import Inputs
from waylore.experiments.spec import ItemEnvironment, checked
from waylore.experiments.standard_cases import Case
from waylore.experiments.user_code import is_reference
from waylore.problems.shortest_path import ShortestPath

_KEY = ("environment",)
_KINDS = ("given", "prior")
_CHANGES = ("drift_sd", "switch_every", "later_means", "context_features", "context_effects", "availability")
_GAUSSIAN_REACH = 6.5
"""Keyed normal numbers stay within this many deviations."""
_LOG_SD = 0.5


class Prior(NamedTuple):
    mean: Floats
    sd: Floats
    noise_sd: Floats


class Truth:
    def __init__(self, case: Case, table: dict[str, Any], inputs: Inputs, run_seed: int) -> None:
        kind = table.get("kind")
        self.is_users = isinstance(kind, str) and is_reference(kind)
        ours = {key: table[key] for key in table if key in ItemEnvironment.model_fields or not self.is_users}
        self.given = given = checked(ItemEnvironment, ours, *_KEY)
        if given.kind not in _KINDS and not self.is_users:
            reason = f"{unknown_name('kind of environment', kind, _KINDS)} Name your own as module:Class."
            raise SpecError((*_KEY, "kind"), reason)
        self._case, self._sign = case, -1 if case.rewards else 1
        self._seed = run_seed if given.seed is None else given.seed
        self.is_drawn = given.kind == "prior"
        self.varies = given.kind != "given" and given.seed is None
        means = self._value("means")
        centre = self._value("prior_mean", means) if self.is_drawn else means
        if self.is_users:
            self.environment = self._users(table, inputs, centre)
            centre = self._sign * np.asarray(self.environment.means)
        elif centre is None:
            needed = "prior_mean" if self.is_drawn else "means"
            raise SpecError(_KEY, f"This problem brings no costs; give {needed} = [...] in [environment].")
        else:
            keywords = self._keywords(centre)
            with at(*_KEY):
                is_changing = keywords.keys() & _CHANGES
                self.environment = (ChangingEnvironment if is_changing else Environment)(**keywords)
        self.prior = Prior(*self._mean_and_sd(centre), self._assumed_noise_sd(centre))

    def _value(self, key: str, default: Any = None) -> Any:
        """The file's value, or else the case's, or else the default."""
        places = getattr(self.given, key), getattr(self._case, key), default
        found = next((each for each in places if each is not None), None)
        with at(*_KEY, key):
            values = None if found is None else per_item(found, key, self._case.problem.n_items)
            return positive(values, key, or_zero=True) if values is not None and "_sd" in key else values

    def _mean_and_sd(self, centre: Floats) -> tuple[Floats, Floats]:
        if self.is_drawn:
            return self._sign * centre, self._value("prior_sd", _size(centre) / 4)
        # This default is the same for all items, and so gives none away.
        spread = float(centre.std()) or _size(centre) / 4
        return self._sign * self._value("prior_mean", centre.mean()), self._value("prior_sd", spread)

    def _keywords(self, centre: Floats) -> dict[str, Any]:
        """Those of `Environment`, or of its subclass for rounds that differ."""
        given, case, means = self.given, self._case, self._sign * centre
        if self.is_drawn:
            means = np.random.default_rng(self._seed).normal(*self._mean_and_sd(centre))
            if isinstance(case.problem, ShortestPath) and not case.problem.is_acyclic:
                means = np.maximum(means, 0.0)
        noise = given.noise or ("gaussian" if self.is_drawn else case.noise)
        usual_sd = {"gaussian": _size(centre) / 10, "log-normal": _LOG_SD}.get(noise, _size(centre))
        sd = self._value("noise_sd", usual_sd)
        keywords = given.model_dump(include={"correlation", *_CHANGES}, exclude_none=True)
        if given.later_means and case.rewards:
            keywords["later_means"] = [[-mean for mean in row] for row in given.later_means]
        if noise != "gaussian":
            least = np.sign(means.min()) if noise == "bernoulli" else 2 * means.min()
            lower = self._value("lower", min(0.0, least))
        elif given.lower is None:
            lower = min(0.0, float((means - _GAUSSIAN_REACH * sd).min()) - self._room_to_fall(means))
        else:
            lower = self._value("lower")
        return {"means": means, "noise": noise, "sd": sd, "lower": lower, **keywords}

    def _room_to_fall(self, means: Floats) -> float:
        """How far contexts and switches can take a mean down."""
        given, room = self.given, 0.0
        if given.context_features:
            reach = max(sum(map(abs, row)) for row in given.context_features)
            room += reach * float(np.abs(given.context_effects or 1.0).max())
        if given.switch_every:
            later = [self._sign * mean for row in given.later_means or () for mean in row]
            room += max(float(means.min()) - min(later, default=np.inf), 0.0)
        return room

    def _users(self, table: dict[str, Any], inputs: Inputs, centre: Floats | None) -> Environment:
        key, problem = (*_KEY, "kind"), self._case.problem
        with at(*key):
            make = inputs.code.resolve(self.given.kind)
        offered = self.given.model_dump(exclude={"kind"}, exclude_none=True)
        offered |= {"n_items": problem.n_items, "problem": problem, "seed": self._seed}
        offered |= {} if centre is None else self._keywords(centre)
        own = {name: value for name, value in table.items() if name not in ItemEnvironment.model_fields}
        made = of_kind(checked_call(make, own, _KEY, offered), Environment, self.given.kind, key)
        if len(made.means) != problem.n_items:
            raise SpecError(key, f"It has {len(made.means)} means, and the problem {problem.n_items} items.")
        return made

    def _assumed_noise_sd(self, centre: Floats) -> Floats:
        environment, size = self.environment, _size(centre)
        sd = environment.sd
        if environment.noise == "log-normal":
            sd = np.abs(self._mean_and_sd(centre)[0] - environment.lower) * np.sqrt(np.expm1(sd**2))
        elif self.is_users and not sd.any():
            sd = self._value("noise_sd", size)
        assumed: Floats = np.maximum(sd, size * 1e-9)
        return assumed

    def describe(self) -> str:
        given, noise = self.given, self.environment.noise
        if self.is_users:
            return f"The environment is {given.kind}."
        noise = noise.capitalize() if noise in ("gaussian", "bernoulli") else noise
        said = {
            "The means drift.": given.drift_sd,
            f"The means switch every {given.switch_every or 0:,} rounds.": given.switch_every,
            "Each round has a context.": given.context_features,
            "Some items are unavailable in each round.": given.availability is not None,
        }
        first = f"The noise is {noise}{' and correlated' if given.correlation else ''}."
        drawn = ["The true means are drawn from the prior."] if self.is_drawn else []
        return " ".join([*drawn, first, *(sentence for sentence, applies in said.items() if applies)])


def _size(means: Floats) -> float:
    return float(np.abs(means).mean()) or 1.0
