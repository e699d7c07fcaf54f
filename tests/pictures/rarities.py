"""Notices that take a race or a fault to bring about. The bot's own views draw them."""

from slack_sdk.web.async_client import AsyncWebClient

from sayso.domain import notices
from sayso_handlers.slack.outbound.layout import render
from sayso_handlers.slack.views.mishaps import forwarded
from tests.handlers.playground.visitor import ANA, FINANCE, SUPPORT
from tests.support.team import Thread

_STATE = notices.WorkingState(
    phase="",
    plan=["Look up order 1044", "Track the parcel"],
    steps_done=1,
    accepted=[],
    gaps=["Where the parcel is"],
    critique="",
    turns=3,
    tokens=0,
    cost_usd=0,
)


def _pages(dm, ts):
    refund, email = "Refund $120.00 on order 1043", "Email the customer of order 1044"
    rare = {
        "late": notices.LateResult(line=email, succeeded=True),
        "nobody": notices.Nudge(why="nobody_can_approve", line=refund, people=[ANA]),
        "still-open": notices.Nudge(why="still_open", line=refund, people=[]),
        "moved-on": notices.MovedOn(channel=dm, thread_ts=ts),
        "hand-over-copy": notices.HandOver(
            starter=ANA,
            channel=dm,
            request="Where is order 1044?",
            reason="Someone has to call the carrier.",
            state=_STATE,
        ),
    }
    yield from ((name, render(notice)[0]) for name, notice in rare.items())
    [answer] = render(notices.Remark(markdown="Order 1043 has $240.00 left to refund."))
    detour = notices.Detour(channel=FINANCE, thread_ts=ts, why="is_archived")
    yield "by-dm", forwarded(answer, detour)


async def rarities(visitor, camera):
    slack = visitor.slack
    client = AsyncWebClient(token=slack.bot_token, base_url=slack.api_url)
    thread = Thread(visitor, SUPPORT, await slack.say(ANA, SUPPORT, "Rarities"))
    for name, page in _pages(slack.dm(ANA), thread.ts):
        posted = await client.chat_postMessage(
            channel=SUPPORT, thread_ts=thread.ts, text=page.text, blocks=page.blocks
        )
        await camera.messages(name, thread, posted)
