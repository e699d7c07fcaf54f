"""`/metrics`: this process's counters, and gauges that are read from the database."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, disable_created_metrics, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from sayso.facade import monitoring
from sayso.facade.conversations import Backlog, FrontDoor, StoreError

_PATIENCE = 2  # Prometheus gives up after ten seconds, and a silent database can take as long.


def metrics_route(door: FrontDoor, is_ready: Callable[[], bool]) -> web.RouteDef:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    reading: asyncio.Task[Backlog | None] | None = None

    async def read() -> Backlog | None:
        try:
            return await door.backlog()
        except StoreError:
            return None

    async def scrape(_: web.Request) -> web.Response:
        nonlocal reading
        if reading is None or reading.done():  # Scrapes share one, so they cannot pile up.
            reading = asyncio.create_task(read())
        answered, _late = await asyncio.wait([reading], timeout=_PATIENCE)
        backlog = answered.pop().result() if answered else None
        body = generate_latest(_Snapshot(is_ready(), backlog))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    return web.get("/metrics", scrape)


@dataclass(frozen=True)
class _Snapshot:
    is_ready: bool
    backlog: Backlog | None

    def collect(self) -> Iterator[Metric]:
        yield from monitoring.REGISTRY.collect()
        yield GaugeMetricFamily("sayso_ready", "Whether Sayso can take work.", self.is_ready)
        is_up = self.backlog is not None
        yield GaugeMetricFamily("sayso_database_up", "Whether it answered this scrape.", is_up)
        if self.backlog is None:
            return
        for size_name, age_name, what, label, queues in (
            ("queue_depth", "queue_age_seconds", "Work that is due", "lane", self.backlog.lanes),
            ("waits_open", "wait_age_seconds", "Open waits", "kind", self.backlog.waits),
        ):
            sizes = GaugeMetricFamily(f"sayso_{size_name}", f"{what}.", labels=[label])
            ages = GaugeMetricFamily(f"sayso_{age_name}", f"{what}: the oldest.", labels=[label])
            for name, queue in queues.items():
                sizes.add_metric([name], queue.size)
                ages.add_metric([name], queue.age)
            yield from (sizes, ages)
