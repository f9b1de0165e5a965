"""Thompson sampling that explores in proportion to how often a decision recurs."""

from typing import Any

from waylore.checks import number_between
from waylore.draws import SAMPLE
from waylore.policies.posterior import LevelPolicy


class RisingThompson(LevelPolicy):
    """Draws at `first_spread` of the posterior's spread at first, halfway to `last_spread` by `half_turns`.

    What exploring teaches pays back only if the same decision comes again, and the best sign of that is that
    it has come before. A `Router` therefore counts the turns of this policy per pair of neighbourhoods.
    """

    kind, counts_repeats = SAMPLE, True

    def __init__(self, first_spread: float = 0.2, last_spread: float = 0.6, half_turns: float = 3.0) -> None:
        self.first_spread = number_between(first_spread, "first_spread", 0, 10)
        self.last_spread = number_between(last_spread, "last_spread", 0, 10)
        self.half_turns = number_between(half_turns, "half_turns", 1e-3, 1e12)

    def level(self, turn: Any) -> Any:
        risen = (turn - 1) / (turn - 1 + self.half_turns)
        return self.first_spread + risen * (self.last_spread - self.first_spread)
