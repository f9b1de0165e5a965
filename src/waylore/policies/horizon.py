"""What the policies share that weigh a sample by the decisions left to profit from it."""

import numpy as np

from waylore.arrays import Floats
from waylore.beliefs.base import Belief
from waylore.beliefs.gaussian import NOISE_SD, SD, Gaussian
from waylore.beliefs.tallied import TalliedBelief
from waylore.checks import whole_number
from waylore.errors import InputError
from waylore.policies.base import Policy
from waylore.policies.counting import lower_bounds
from waylore.problems.base import Problem

_LEAST_ASSUMED = 100


class HorizonPolicy(Policy):
    """Greedy past its `horizon`. Without one, it expects as many turns again, and at least 100."""

    def __init__(self, horizon: int | None = None) -> None:
        self.horizon = None if horizon is None else whole_number(horizon, "horizon", 1, 10**15)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        if not isinstance(belief, Gaussian | TalliedBelief):
            raise InputError(
                f"{type(self).__name__} needs to know what one more sample would teach, which "
                f"{type(belief).__name__} cannot say. Use a belief per item, such as Gaussian, or thompson."
            )
        self._weighed, self._lower = belief, lower_bounds(belief)

    def _turns_left(self, turn: int) -> int:
        return max(turn, _LEAST_ASSUMED) if self.horizon is None else max(self.horizon - turn, 0)

    def _evidence(self) -> tuple[Floats, Floats]:
        """Per item, the deviation of its mean, and how many samples that is worth."""
        belief = self._weighed
        if isinstance(belief, TalliedBelief):
            return belief.evidence()
        rows = belief.compiled.rows
        return belief.sd, (rows[:, NOISE_SD] / np.maximum(rows[:, SD], 1e-9 * rows[:, NOISE_SD])) ** 2
