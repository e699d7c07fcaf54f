"""Sayso without Slack. Every notice still goes through the outbox, to a courier that drops it."""

import asyncio
import gc
import time
from collections import defaultdict
from pathlib import Path

from workload import REQUEST, take_orders

from sayso.agent.definition.definition import Definition
from sayso.agent.definition.loop_tools import LOOP_TOOLS
from sayso.domain.directory import ChatPlace, Person
from sayso.domain.inputs import Decision, Message
from sayso.domain.notices import ApprovalRequest, Summary
from sayso.facade.audit import Audit
from sayso.facade.conversations import open_front_door
from sayso.model.client import Model
from sayso.runtime.app import Agent
from sayso.settings import load_settings, load_tools
from sayso_handlers.logs import configure_logging

CHANNEL, ANA = "C0OPS", "U0ANA"
deliveries = defaultdict(asyncio.Queue)


class Everyone:
    async def person(self, user, *, fresh=False):
        return self.person_to_hand(user)

    def person_to_hand(self, user):
        return Person(user, "Ana Silva")

    def place_to_hand(self, channel):
        return ChatPlace("public", "ops")

    async def readable(self, text):
        return text


async def deliver(outbox):
    while delivery := await outbox.next():
        outbox.delivered(delivery, f"{time.time():.6f}" if delivery.is_new_post else None)
        if delivery.is_new_post and isinstance(delivery.notice, ApprovalRequest | Summary):
            deliveries[delivery.thread_ts].put_nowait(delivery.notice)


async def main():
    settings = load_settings(Path("sayso.toml"))
    definition = Definition(settings, load_tools(settings, LOOP_TOOLS))
    configure_logging(definition.redactor, serving=True)

    async def round_trip(name):
        ts = f"{time.time():.6f}"
        await door.hear(Message(channel=CHANNEL, ts=ts, user=ANA, text=REQUEST, mentions_bot=True))
        card = await deliveries[ts].get()
        approval = Decision(user=ANA, thread_ts=ts, wait_id=card.wait_id, revision=1, approve=True)
        await door.click(CHANNEL, name, approval)
        return (await deliveries[ts].get()).markdown

    async with open_front_door(settings, serving=True) as door:
        agent = Agent(definition, door, Model(settings, definition.redactor), Everyone(), deliver)
        await asyncio.gather(agent.run(), Audit(door).run(), take_orders(round_trip))


gc.freeze()  # As `sayso run` does.
asyncio.run(main())
