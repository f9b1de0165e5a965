"""How far the fall of a battery's gauge may stray from the energy that was used."""

from typing import NamedTuple, TypeVar

from waylore.arrays import Floats

_Wh = TypeVar("_Wh", float, Floats)


class GaugeError(NamedTuple):
    size_sd: float = 0.0
    """The deviation of the battery's usable size, as a share of it."""
    drift_wh: float = 0.0
    """The variance that the gauge's own error gains with each Wh that is used."""

    def variance_wh2(self, used_wh: _Wh) -> _Wh:
        return (self.size_sd * used_wh) ** 2 + self.drift_wh * abs(used_wh)


EXACT_GAUGE = GaugeError()
