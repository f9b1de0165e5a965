"""From the evidence on the shared effects to their estimate."""

import math

from waylore.arrays import Floats
from waylore.beliefs.pooled.cholesky import factorise, solve
from waylore.beliefs.pooled.linear import add_scaled, dot, set_scaled
from waylore.beliefs.pooled.posterior import EFFECTS_STOP, FIRST_EFFECT, OFFSET, Posterior
from waylore.kernels.compiled import inlined, lean_kernel

_TOLERANCE = 1e-6


@inlined
def _solve(posterior: Posterior, vector: Floats, halfway: Floats, out: Floats) -> None:
    """Multiply the vector by the effects' covariance. Overwrites it."""
    stop, factor = int(posterior.state[EFFECTS_STOP]), posterior.effects[1:]
    solve(factor, vector, halfway, FIRST_EFFECT, stop, 1)
    solve(factor, halfway, out, stop - 1, FIRST_EFFECT - 1, -1)


@lean_kernel
def estimate_effects(posterior: Posterior, vector: Floats, halfway: Floats, directions: Floats) -> None:
    """The posterior mean, conditioned on each constraint that it breaks. The covariance stays as it is.

    The other arguments are scratch. `directions` has a head for each constraint.
    """
    weights, stop = posterior.effects[0], int(posterior.state[EFFECTS_STOP])
    factorise(posterior.prior_precision, posterior.evidence, posterior.effects[1:], FIRST_EFFECT, stop)
    set_scaled(vector, -1.0, posterior.evidence[OFFSET])
    _solve(posterior, vector, halfway, weights)
    for n_held in range(len(directions)):
        worst, slack = 0, 0.0
        for index in range(len(directions)):
            if dot(posterior.constraints[index], weights) < slack:
                worst, slack = index, dot(posterior.constraints[index], weights)
        if slack > -_TOLERANCE:
            break
        constraint, direction = posterior.constraints[worst], directions[n_held]
        set_scaled(vector, 1.0, constraint)
        direction[:] = 0.0
        _solve(posterior, vector, halfway, direction)
        for held in range(n_held):
            add_scaled(direction, -dot(directions[held], constraint), directions[held])
        sd = math.sqrt(max(dot(direction, constraint), 1e-30))
        set_scaled(direction, 1 / sd, direction)
        add_scaled(weights, -slack / sd, direction)
