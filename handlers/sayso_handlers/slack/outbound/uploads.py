"""Posting a file in a thread."""

import asyncio
import io
from contextlib import suppress
from typing import Any

import aiohttp
from yarl import URL

from sayso.domain.notices import SharedFile
from sayso.runtime.outbox import Delivery
from sayso_handlers.slack.client.api import (
    Rejected,
    SlackApi,
    SlackFailure,
    Unavailable,
    rate_limited,
)
from sayso_handlers.slack.client.file_hosts import is_slacks, transfer_options
from sayso_handlers.slack.outbound.duplicates import root_of
from sayso_handlers.slack.text.escaping import defuse, shorten
from sayso_handlers.slack.views.blocks import WholeText
from sayso_handlers.slack.views.mishaps import why_by_dm

_UPLOAD_RETRIES = 3
_LOOKS = (0, 0.25, 0.5, 1, 2, 4)  # Seconds before each look for the file's message.


async def share(
    api: SlackApi, delivery: Delivery, file: SharedFile | WholeText, content: bytes
) -> None:
    """The steps of the SDK's `files_upload_v2`, which hides how the second of them failed."""
    name = defuse(file.name)
    slot = await api.call("files_getUploadURLExternal", filename=name, length=len(content))
    try:
        await _upload(api, URL(slot["upload_url"]), content)
    except Unavailable as failure:
        # Slack is up but its file host is not, as behind a firewall. The thread must go on.
        if delivery.failures >= _UPLOAD_RETRIES:
            raise Rejected(f"upload failed: {failure.code}") from None
        raise
    await root_of(api, delivery)  # Under a deleted one, the whole channel would get the file.
    try:
        await api.call(
            "files_completeUploadExternal",
            files=[{"id": slot["file_id"], "title": defuse(shorten(file.title, 200)) or name}],
            channel_id=delivery.channel,
            thread_ts=delivery.thread_ts,
            initial_comment=why_by_dm(delivery.detour) if delivery.detour else None,
        )
    except Unavailable:  # It may be only the response that was lost.
        if not (message := await until_shown(api, slot["file_id"])):
            raise
    else:
        message = await until_shown(api, slot["file_id"])
    if message and not message.get("thread_ts"):
        try:
            await root_of(api, delivery)
        except Rejected:  # It was deleted just now.
            with suppress(SlackFailure):
                await api.call("chat_delete", channel=delivery.channel, ts=message["ts"])
            raise


async def _upload(api: SlackApi, url: URL, content: bytes) -> None:
    if not is_slacks(url, api.client.base_url):
        raise Rejected("upload_address_outside_slack")
    options = transfer_options(api, url)
    try:
        async with api.session.post(url, data=io.BytesIO(content), **options) as response:
            if response.status == 429:
                raise rate_limited(response.headers)
            if response.status != 200:
                raise (Unavailable if response.status >= 500 else Rejected)(
                    f"http_{response.status}"
                )
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Unavailable(type(error).__name__) from None


async def until_shown(api: SlackApi, file_id: str) -> dict[str, Any] | None:
    """Slack posts the file in its own time, and the next post should not overtake it."""
    with suppress(SlackFailure):
        for delay in _LOOKS:
            await asyncio.sleep(delay)
            shares = (await api.call("files_info", file=file_id))["file"].get("shares") or {}
            for by_channel in shares.values():
                for messages in by_channel.values():
                    return dict(messages[0])
    return None
