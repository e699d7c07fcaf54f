"""Reaching one person, wherever they can be reached."""

from contextlib import suppress

from sayso.domain.ids import is_dm, is_person
from sayso_handlers.slack.client.api import Rejected, SlackApi


class Addresses:
    """An address is a channel's id, or a person's, which stands for their DM with the bot."""

    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._dms: dict[str, str] = {}

    async def channel(self, address: str) -> str:
        if is_person(address) and address not in self._dms:
            opened = await self._api.call("conversations_open", users=address)
            self._dms[address] = opened["channel"]["id"]
        return self._dms.get(address, address)

    async def whisper(self, address: str, thread_ts: str | None, user: str, markup: str) -> None:
        """Answer a click of which nothing is on record: where it was made, or else by DM."""
        channel = await self.channel(address)
        if not is_dm(channel):
            with suppress(Rejected):
                where = {"channel": channel, "thread_ts": thread_ts, "user": user}
                await self._api.call("chat_postEphemeral", text=markup, **where)
                return
            channel, thread_ts = await self.channel(user), None
        await self._api.call("chat_postMessage", channel=channel, thread_ts=thread_ts, text=markup)
