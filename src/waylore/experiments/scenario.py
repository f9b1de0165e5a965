"""A scenario is one run's instance: the problem and the truth that all of its policies meet."""

from typing import NamedTuple, Protocol

from waylore.arrays import Floats, Ints
from waylore.experiments.rounds import Player
from waylore.experiments.spec import PolicySpec


class Unit(NamedTuple):
    """How regret is shown: multiplied by `scale`, under this name."""

    name: str = ""
    scale: float = 1.0
    base: str = "cost"
    """The unit before scaling, in which the CSV files are."""


class Scenario(Protocol):
    summary: str
    """The instance in one sentence."""
    credit: str
    """Whose data it is."""
    unit: Unit
    classes: dict[str, Ints]
    """The items of each class, for the table of tries."""
    varies: bool
    """Whether another run has another instance."""

    def player(self, index: int, policy: PolicySpec, seed: int) -> Player:
        """A fresh learner for the policy at this place in the file."""

    def estimates(self, player: Player) -> Floats:
        """On roads, what the player now believes each edge to cost. Otherwise empty."""

    def lower_bound(self) -> float:
        """What ln N is multiplied by in the least regret of any consistent policy."""
