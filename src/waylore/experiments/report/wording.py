"""How a report names its quantities and writes its numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from waylore.experiments.scenario import Unit


class Wording(NamedTuple):
    regret: str
    unit: Unit
    rounds: str = "Round"
    for_researchers: bool = True

    @property
    def regret_axis(self) -> str:
        return f"{self.regret} ({self.unit.name})" if self.unit.name else self.regret


def setting_name(choice: Mapping[str, str]) -> str:
    """Swept keys go by their last part, unless that would be unclear."""
    lasts = [key.rsplit(".", 1)[-1] for key in choice]
    return ", ".join(
        f"{last if lasts.count(last) == 1 and last != 'kind' else key} = {value}"
        for last, (key, value) in zip(lasts, choice.items(), strict=True)
    )


def number(value: float, like: float | None = None) -> str:
    """Three digits, or as many decimals as three digits of `like` would take."""
    if not math.isfinite(value):
        return "n/a"
    size = abs(value if like is None else like)
    decimals = min(max(0, 2 - math.floor(math.log10(size))), 6) if size > 1e-9 else 0
    return f"{round(value, decimals) + 0.0:,.{decimals}f}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
