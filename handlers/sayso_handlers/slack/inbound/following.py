"""Reaching a channel whose id has changed before Slack's news of that has come, if it ever does."""

from typing import Any

import aiohttp
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from sayso.domain.inputs import Message
from sayso.facade.conversations import StoreError
from sayso.facade.moves import ChannelMoves
from sayso.redaction import Redactor
from sayso.settings.channel_ids import id_once_shared
from sayso_handlers.slack.client.api import Rejected, SlackApi, Unavailable
from sayso_handlers.slack.client.installation import Identity
from sayso_handlers.slack.inbound.directory import SlackDirectory


class FollowingApi(SlackApi):
    def __init__(
        self, session: aiohttp.ClientSession, token: str, url: str | None, moves: ChannelMoves
    ) -> None:
        super().__init__(session, token, url)
        self.moves = moves

    async def call(self, method: str, **arguments: Any) -> AsyncSlackResponse:
        name = "channel_id" if "channel_id" in arguments else "channel"
        try:
            return await super().call(method, **arguments)
        except Rejected as failure:
            is_lost = failure.code == "channel_not_found" and arguments.get(name)
            if not (is_lost and (new := await self._find(arguments[name]))):
                raise
        return await super().call(method, **arguments | {name: new})

    async def _find(self, old: str) -> str | None:
        try:
            await self.moves.read()
            if new := self.moves.new_ids.get(old) or await self._shared_as(old):
                await self.moves.follow(old, new)
        except StoreError:
            raise Unavailable("database_unavailable") from None
        return new

    async def _shared_as(self, old: str) -> str | None:
        if new := id_once_shared(old):
            try:
                await super().call("conversations_info", channel=new)
            except Rejected:
                return None
        return new


class FollowingDirectory(SlackDirectory):
    def __init__(self, api: FollowingApi, me: Identity, redactor: Redactor) -> None:
        super().__init__(api, me, redactor)
        self._new_ids = api.moves.new_ids

    async def _read(self, method: str, channel: str, **arguments: Any) -> list[Message]:
        """Reading may be what finds the new id, and messages are recognised under that."""
        messages = await super()._read(method, channel, **arguments)
        if new := self._new_ids.get(channel):
            return [message.model_copy(update={"channel": new}) for message in messages]
        return messages
