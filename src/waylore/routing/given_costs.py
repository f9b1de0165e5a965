"""The best legal way under costs that the caller gives for each edge, in place of the router's own."""

import numpy as np

from waylore.arrays import Floats
from waylore.energy.turns import N_TURN_KINDS
from waylore.routing.costing import Costing
from waylore.routing.journey import Journey, Legs, Stranded, cheapest_legs
from waylore.routing.obstacles import no_route
from waylore.search.bottleneck import least_maximum


def cheapest_under(
    costing: Costing, journey: Journey, costs: Floats, turn_costs: Floats | None = None
) -> Legs:
    """Costs must not be negative. Turns are free, unless `turn_costs` prices each kind."""
    weighting = costing.by_amounts(costs, np.zeros(N_TURN_KINDS) if turn_costs is None else turn_costs)
    try:
        return cheapest_legs(costing, weighting, journey)
    except Stranded as stranded:
        raise no_route(costing, journey, stranded.args[0]) from None


def least_slow_under(
    costing: Costing, journey: Journey, seconds: Floats, turn_s: Floats | None = None
) -> Legs:
    """For one leg: the quickest way among those whose worst pace, in seconds per metre, is least."""
    pace, usable = seconds / costing.roads.network.length_m, costing.clearance.between(*journey.places)

    def avoiding(level: float) -> tuple[Legs, float]:
        legs = cheapest_under(costing, journey, seconds + 2 * seconds.sum() * (pace > level), turn_s)
        return legs, pace[legs.parts[0][0]].max(initial=0.0)

    # That level knows no rules on turning round, so the true one may lie above it.
    least = least_maximum(costing.roads.finder, np.where(usable, pace, np.inf), *journey.places)
    legs, level = avoiding(least)
    while level > least and (better := avoiding(np.nextafter(level, 0)))[1] < level:
        legs, level = better
    return legs
