"""Reaching one person, wherever they can be reached."""

from collections.abc import Sequence

from sayso.domain.ids import is_person
from sayso_handlers.slack.client.api import Rejected, SlackApi
from sayso_handlers.slack.views.blocks import Block, section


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

    async def whisper(
        self,
        address: str,
        thread_ts: str | None,
        user: str,
        markup: str,
        more: Sequence[Block] = (),
    ) -> None:
        """Show a note to one person, in their DM if they are not where it was meant for."""
        where = {"channel": await self.channel(address), "thread_ts": thread_ts, "user": user}
        blocks = [section(markup), *more] if more else None
        try:
            await self._api.call("chat_postEphemeral", text=markup, blocks=blocks, **where)
        except Rejected as failure:
            if failure.code != "user_not_in_channel" or address == user:
                raise
            await self.whisper(user, None, user, markup, more)
