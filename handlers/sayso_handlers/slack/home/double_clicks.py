"""Ignoring a click on a list that has only just moved under the pointer.

A view that is redrawn after a click carries the time by Slack's clock, which also dates each click.
So any replica can tell a click that came too soon to have been aimed.
"""

import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.response import BoltResponse

from sayso.facade import monitoring
from sayso_handlers.slack.client.api import SlackApi, SlackFailure
from sayso_handlers.slack.views.blocks import Block, section

_TOO_SOON = 1.5
_STAMP = "drawn:"
_DECISIVE = re.compile("approve|deny|home:revoke|schedules:(pause|resume|delete)|memory:remove")
_VIEW_FIELDS = ("type", "title", "submit", "close", "callback_id", "private_metadata")
_IGNORED = ":warning: This list had just moved, so I ignored a click. If you meant it, click again."

# Slack's clock less the monotonic one. It is known while a click is handled, and in its tasks.
_slack_clock: ContextVar[float | None] = ContextVar("slack_clock", default=None)


def ignore_double_clicks(app: AsyncApp, api: SlackApi) -> None:
    @app.use
    async def screen(
        ack: AsyncAck, body: dict[str, Any], next_: Callable[[], Awaitable[None]]
    ) -> BoltResponse | None:
        view, (click, *_) = body.get("view") or {}, body.get("actions") or [{}]
        at = float(click["action_ts"]) if view and click else None
        _slack_clock.set(at and at - time.monotonic())
        if not (at and _DECISIVE.fullmatch(click["action_id"]) and at < _settled_at(view)):
            await next_()
            return None
        monitoring.ignored("refused", user=body["user"]["id"], detail="a double click")
        with suppress(SlackFailure):  # Such as a newer drawing, which this must not cover.
            await api.call("views_update", view_id=view["id"], hash=view["hash"], view=_told(view))
        return await ack()


def stamped(view: Block) -> Block:
    """For a view that takes the place of one that was clicked in."""
    if (offset := _slack_clock.get()) is None:
        return view
    end = {"type": "divider", "block_id": f"{_STAMP}{time.monotonic() + offset:.3f}"}
    return view | {"blocks": [*view["blocks"], end]}


def _settled_at(view: Block) -> float:
    stamp = view["blocks"][-1].get("block_id", "")
    return float(stamp.removeprefix(_STAMP)) + _TOO_SOON if stamp.startswith(_STAMP) else 0


def _told(view: Block) -> Block:
    blocks = [block for block in view["blocks"][:-1] if block.get("block_id") != "ignored"]
    # Slack reports fields that this type of view cannot be sent with.
    fields = {name: view[name] for name in _VIEW_FIELDS if view.get(name)}
    if view["type"] == "home":
        fields.pop("title", None)
    return stamped(fields | {"blocks": [section(_IGNORED) | {"block_id": "ignored"}, *blocks]})
