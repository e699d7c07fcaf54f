"""Three threads refund one customer at the same moment, and the total has room for two."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from tests.chaos.job import Job
from tests.chaos.policy import MOST_REFUNDED

_AMOUNT = 40
_WAIT_FOR_THE_OTHERS = 3


@dataclass
class Customer:
    name: str
    jobs: list = field(default_factory=list)
    ready: set = field(default_factory=set)
    all_ready: asyncio.Event = field(default_factory=asyncio.Event)


class Refund(Job):
    tool, party, may_add_words = "refund", 3, False
    outcomes = (*Job.outcomes, "refused")

    def join(self, earlier):
        others = getattr(earlier, "customer", None)
        has_room = others and len(others.jobs) < self.party
        self.customer = others if has_room else Customer(f"customer-{self.number}")
        self.customer.jobs.append(self)

    async def propose(self, request):
        customer = self.customer
        customer.ready.add(self)
        if len(customer.ready) == self.party:
            customer.all_ready.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_FOR_THE_OTHERS):
                await customer.all_ready.wait()
        return await super().propose(request, customer=customer.name, amount=_AMOUNT)

    def check_effects(self):
        yield from super().check_effects()
        jobs = self.customer.jobs
        total = sum(effect["amount"] for job in jobs for effect in job.effects)
        if self is jobs[0] and total > MOST_REFUNDED:
            yield "total passed", f"and its party refunded {total}"
        if self is jobs[0] and sum(job.outcome == "refused" for job in jobs) > 1:
            yield "total overcounted", "and its party were refused what there was room for"
