"""The most that one request may bring or ask for."""

from typing import NamedTuple

MIB = 2**20

BODY_BYTES = 2 * MIB
LOG_BYTES = 256 * MIB
UNPACKED_LOG_BYTES = 1024 * MIB
SAMPLES_BYTES = 16 * MIB
BODY_SILENCE_S = 60
HEAD_BYTES = MIB // 4
HEAD_S = 10
"""For the request line and the headers together."""

BATCH_ROUTES = 1000
BATCH_PLACES = 5000
MATRIX_CELLS = 1_000_000
PLAN_S = 120
OSRM_NEAREST = 100
OSRM_FREE_LEGS = 1000
"""Of a route with `continue_straight=false`. Any other has the limit of `via`."""
BATCH_REPORTS = 1000
PAGE_EDGES = 100_000
PAGE_ROWS = 1000

SHORT_WORK_PLACES = 20
"""A round or a batch with more places is long work."""
SHORT_WORK_CELLS = 10_000
STOP_GRACE_S = 2
"""How long work may go on after SIGTERM."""


class LaneLimits(NamedTuple):
    at_work: int
    open: int
    """Those at work, and those that wait for their turn."""
    budget_s: float
    """The wait counts too."""
    overrun_code: str = "over_budget"
    remedy: str = "Split the request, or run it with the command line."


SHORT_WORK = LaneLimits(at_work=8, open=1024, budget_s=60)
LONG_WORK = LaneLimits(at_work=4, open=64, budget_s=180)
UPLOADS = LaneLimits(at_work=2, open=64, budget_s=3600, remedy="Send it again: stored trips are skipped.")
"""With two at work, a short trip does not wait for the whole of a large log."""
CHANGES = LaneLimits(at_work=2, open=64, budget_s=3600, remedy="Send it again.")
"""Those that replay the trips or rewrite the files, and so take longer as the store grows."""
STORE_WORK = LaneLimits(8, 1024, 30, "unavailable", "The store does not answer.")
HEALTH_CHECKS = STORE_WORK._replace(at_work=2, budget_s=2)
