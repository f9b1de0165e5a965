"""When a hierarchy pays. Work is counted, never timed, so that the same requests give the same results.

The unit is one cost drawn by the lazy search, with its share of that search's other steps. The weights come
from timing both searches on three cities.
"""

from typing import TYPE_CHECKING

from waylore.draws import LANES
from waylore.search.graph import Graph

if TYPE_CHECKING:
    from waylore.search.hierarchy import Hierarchy

LAZY_CALL = 60
_LOADING, _BUILDING_PER_STATE = 2_000_000, 300
TRIFLE = 8_000_000
"""Work that nobody would notice: about a tenth of a second."""


class Investment:
    """A graph's hierarchy, built once the work that it would have saved has reached its price."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._owed = float(_LOADING + _BUILDING_PER_STATE * graph.n_states)
        self.hierarchy: Hierarchy | None = None
        self.is_settled = False
        """Whether building was tried. It fails on graphs that are too large or too tangled."""
        self.pass_work = _pass_work(0.75 * len(graph.arc_item), 2.5 * graph.n_states, 4 * graph.n_states)
        """The work of one pass in 16 lanes. Until there is a hierarchy, that of a typical town's."""

    def credit(self, saving: float, advance: float = 0.0) -> None:
        """Count work that a hierarchy would have saved. Build it if at most `advance` is still owed."""
        self._owed -= saving
        if self._owed <= advance and not self.is_settled:
            from waylore.search.hierarchy import contract

            self.hierarchy, self.is_settled = contract(self._graph), True
            if self.hierarchy is not None:
                core = self.hierarchy.slot_item[2 * self.hierarchy.n_dead_ends :]
                self.pass_work = _pass_work((core >= 0).sum(), len(core) / 2, len(self.hierarchy.triangles))


def _pass_work(n_drawn: float, n_edges: float, n_triangles: float) -> float:
    beyond_cache = 1 + min(n_edges / 250_000, 2)
    return float(100 * LANES + beyond_cache * (0.6 * n_drawn + 0.07 * n_edges + 0.11 * n_triangles))
