"""The noise that a policy assumes: as it was told, or else as its belief does."""

from waylore.arrays import Floats
from waylore.beliefs.base import Belief
from waylore.beliefs.gamma_exponential import GammaExponential
from waylore.beliefs.gaussian import Gaussian
from waylore.checks import per_item
from waylore.covers.families import Family, family_of
from waylore.policies.counting import lower_bounds


def assumed_sd(belief: Belief, noise_sd: float | None, otherwise: float = 0.5) -> Floats:
    """Costs within a range of 1 stray no more than Gaussian ones of deviation 1/2."""
    if noise_sd is None and isinstance(belief, Gaussian):
        return belief.noise_sd
    return per_item(otherwise if noise_sd is None else noise_sd, "noise_sd", belief.n_items)


def assumed_family(belief: Belief, noise: str | None, scale: float | None) -> Family:
    """`scale` is the range of Bernoulli costs or the deviation of Gaussian ones."""
    if noise is None and isinstance(belief, GammaExponential):
        noise = "exponential"
    noise = noise or ("gaussian" if belief.lower is None else "bernoulli")
    unit = assumed_sd(belief, scale, 1.0) if noise == "gaussian" else scale or 1.0
    return family_of(noise, lower_bounds(belief), unit)
