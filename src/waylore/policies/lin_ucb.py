"""CombLinUCB (Wen, Kveton and Ashkan, 2015)."""

from typing import Any

from waylore.checks import number_between
from waylore.draws import QUANTILE
from waylore.policies.posterior import LevelPolicy


class LinUCB(LevelPolicy):
    """Solves with each item `width` posterior deviations below its mean.

    Under `Pooled`, that deviation holds the doubt about the features' effects.
    """

    kind, default_belief = QUANTILE, "pooled"

    def __init__(self, width: float = 2.0) -> None:
        self.width = number_between(width, "width", 0, 1e6)

    def level(self, turn: Any) -> Any:
        return -self.width
