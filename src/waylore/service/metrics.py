"""Prometheus metrics. Labels come from the code alone, so none can hold a position or a vehicle's name."""

import functools
import os
from collections.abc import Iterator

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.responses import Response

from waylore.fleet.fleet import Fleet
from waylore.fleet.results import LearnResult

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
"""Where workers add up their counts. prometheus_client reads it when it is imported."""
_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)


class Metrics(Collector):
    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._registry = fleet, prometheus.CollectorRegistry()
        self._registry.register(self)
        own = None if SHARED_FOLDER_VARIABLE in os.environ else self._registry
        if own is None:
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        else:
            prometheus.ProcessCollector(registry=own)
        durations = prometheus.Histogram(
            "waylore_request_duration_seconds",
            "Requests, and the time until their answer.",
            ["endpoint", "status"],
            buckets=_BUCKETS_S,
            registry=own,
        )
        self._durations = functools.cache(durations.labels)
        self._trips = prometheus.Counter("waylore_trips", "Uploaded trips.", ["outcome"], registry=own)

    def note_request(self, endpoint: str, status: int, duration_s: float) -> None:
        self._durations(endpoint, status).observe(duration_s)

    def note_trips(self, result: LearnResult) -> None:
        for outcome in ("learned", "duplicates", "rejected"):
            self._trips.labels(outcome).inc(getattr(result, outcome))

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """What the answering worker knows, without asking the database."""
        fleet = self._fleet
        yield GaugeMetricFamily("waylore_store_revision", "The revision that routes use.", fleet.revision)
        yield GaugeMetricFamily("waylore_store_lag_seconds", "Since that was the latest.", fleet.lag_s)

    async def exposition(self) -> Response:
        return Response(prometheus.generate_latest(self._registry), media_type=prometheus.CONTENT_TYPE_LATEST)
