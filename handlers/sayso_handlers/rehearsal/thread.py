"""The rehearsal's thread: the real courier posts there, and all of it is taken away again."""

import asyncio
import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

from sayso.domain.notices import Notice, Post, SharedFile
from sayso.runtime.outbox import Delivery, DeliveryQueue
from sayso_handlers.doctor.slack_link import PATIENCE
from sayso_handlers.rehearsal.observations import REPORT_IT, Observation
from sayso_handlers.rehearsal.samples import FILE_CONTENT
from sayso_handlers.rehearsal.watched import WatchedApi
from sayso_handlers.slack.client.api import Rejected, SlackFailure, Unavailable
from sayso_handlers.slack.client.installation import Identity
from sayso_handlers.slack.outbound.addresses import Addresses
from sayso_handlers.slack.outbound.delivery import Courier
from sayso_handlers.slack.outbound.response_urls import ResponseUrls
from sayso_handlers.slack.outbound.uploads import until_shown
from sayso_handlers.slack.views.mishaps import CLOSED, ROOT_DELETED

_ATTEMPTS = 5
_GONE = ("message_not_found", "file_not_found", "file_deleted")
_REMEDIES = {
    **dict.fromkeys(CLOSED, "Choose a channel where the bot may post and reply in threads."),
    ROOT_DELETED: "Run this again, and leave its messages alone.",
    "not_in_channel": "Type `/invite @sayso` in the channel.",
    "missing_scope": "`sayso doctor` names the scope. Add it, and reinstall the app.",
    "ratelimited": "Something else is using up the app's allowance. Try again in a minute.",
    "edit_window_closed": "Have a workspace admin allow messages to be edited at any time.",
    "upload failed": "Let this machine reach files.slack.com, through any firewall or proxy.",
}
_UNREACHABLE = "Check the network and Slack's status page, and try again."


class OneNotice(DeliveryQueue):
    """An outbox of one notice, in memory, which soon gives up."""

    def __init__(self, delivery: Delivery) -> None:
        self.delivery = delivery
        self.problem: str | None = None
        """The code for why it did not arrive."""
        self.fallback: str | None = None
        """The code of a refusal that the courier got round."""
        self.is_passing = False
        self._is_due, self._pause, self._attempts = True, 0.0, 0

    async def next(self) -> Delivery | None:
        if not self._is_due:
            return None
        await asyncio.sleep(self._pause)
        self._is_due, self._pause = False, 0
        return self.delivery

    async def content(self, file: SharedFile) -> bytes:
        return FILE_CONTENT

    def posted(self, delivery: Delivery, ts: str) -> None:
        self.delivered(delivery, ts)
        self._is_due = True

    def delivered(self, delivery: Delivery, last_ts: str | None = None) -> None:
        parts = (*delivery.parts, last_ts) if last_ts else delivery.parts
        self.delivery = replace(delivery, parts=parts, in_doubt=False, failures=0)

    def postpone(self, delivery: Delivery, seconds: float, *, failed: bool = False) -> None:
        self._attempts += 1
        if self._attempts == _ATTEMPTS or seconds > PATIENCE:
            self.problem, self.is_passing = "no answer" if failed else "ratelimited", failed
            return
        doubt = delivery.in_doubt or (failed and delivery.is_new_post)
        self.delivery = replace(delivery, in_doubt=doubt, failures=delivery.failures + failed)
        self._is_due, self._pause = True, 1 if failed else seconds

    def post_again(self, delivery: Delivery, kept: int) -> None:
        self.problem = "refused"

    def root_is_deleted(self, delivery: Delivery) -> None:
        self.problem = ROOT_DELETED

    def drop(self, delivery: Delivery, *, is_shown: bool = True) -> None:
        if delivery.notice.kind != "status":  # That alone ends so when all is well.
            self.problem, self.is_passing = "no answer", True

    async def abandon(self, delivery: Delivery, why: str, *, is_local: bool) -> None:
        self.problem = why

    def trouble(self, check: str, attempt: str) -> Observation | None:
        """None if it arrived just as it was meant to."""
        if code := self.problem:
            otherwise = _UNREACHABLE if self.is_passing else REPORT_IT
            remedy = _REMEDIES.get(code.partition(":")[0], otherwise)
            return Observation("fail", check, f"Could not {attempt} ({code})", remedy)
        if code := self.fallback:
            message = f"Slack refused to {attempt} ({code}), so Sayso made do with less"
            return Observation("warn", check, message, _REMEDIES.get(code, REPORT_IT))
        return None


class RehearsalThread:
    def __init__(self, api: WatchedApi, me: Identity, channel: str) -> None:
        self.api, self.me, self.channel = api, me, channel
        self.root: str | None = None
        self.addresses, self.urls = Addresses(api), ResponseUrls(api)
        self._courier = Courier(api, me, self.addresses, self.urls)
        self._mark, self._numbers = f"rehearsal{secrets.token_hex(8)}", count()

    async def send(self, notice: Notice) -> OneNotice:
        number = next(self._numbers)
        delivery = Delivery(
            id=number,
            mark=f"{self._mark}-{number}",
            channel=self.channel,
            thread_ts=self.root,
            notice=notice,
            version=1,
            is_new_post=isinstance(notice, Post),
            is_copy=False,
            is_orphaned=False,
            parts=(),
            in_doubt=False,
            is_shown=True,
            recheck=False,
            failures=0,
        )
        return await self._carry(delivery)

    async def edit(self, posted: OneNotice, notice: Notice) -> OneNotice:
        return await self._carry(replace(posted.delivery, notice=notice, is_new_post=False))

    async def _carry(self, delivery: Delivery) -> OneNotice:
        sent, since = OneNotice(delivery), len(self.api.exchanges)
        await self._courier.deliver(sent)
        sent.fallback = self.api.failure(Rejected, since)
        if sent.is_passing:
            sent.problem = self.api.failure(Unavailable, since) or sent.problem
        elif sent.problem == "refused":
            sent.problem = sent.fallback or sent.problem
        return sent

    async def clear(self) -> Observation:
        await self.api.settle()
        files = [slot["file_id"] for slot in self.api.answers("files_getUploadURLExternal")]
        messages = {str(post["ts"]) for post in self.api.answers("chat_postMessage")}
        if any(each.method == "files_completeUploadExternal" for each in self.api.exchanges):
            shown = [await until_shown(self.api, file) for file in files]
            messages |= {message["ts"] for message in shown if message}
        codes = []
        try:
            messages |= await self._unrecorded(files)
        except SlackFailure as failure:
            codes.append(failure.code)
        # The root goes last, or it would leave a tombstone.
        where = [{"channel": self.channel, "ts": ts} for ts in sorted(messages, key=float)[::-1]]
        deletions = [("files_delete", {"file": file}) for file in files]
        for method, arguments in deletions + [("chat_delete", each) for each in where]:
            try:
                await self.api.look_up(method, PATIENCE, **arguments)
            except SlackFailure as failure:
                if failure.code not in _GONE:
                    codes.append(failure.code)
                if isinstance(failure, Unavailable) and len(codes) >= _ATTEMPTS:
                    break
        if codes:
            message = f"Could not delete all that was posted ({codes[0]})"
            return Observation("fail", "clean-up", message, "Delete what is left by hand.")
        return Observation("ok", "clean-up", "All that was posted is deleted")

    async def _unrecorded(self, files: Collection[str]) -> set[str]:
        """Posts and files whose answer was lost. Those of a running Sayso are spared."""

        def is_ours(message: dict[str, Any]) -> bool:
            mark = (message.get("metadata") or {}).get("event_payload", {}).get("mark", "")
            has_file = any(file["id"] in files for file in message.get("files") or ())
            is_bots = message.get("user") == self.me.user_id
            return is_bots and (has_file or str(mark).startswith(self._mark))

        method = "conversations_replies" if self.root else "conversations_history"
        where = {"channel": self.channel, **({"ts": self.root} if self.root else {})}
        with suppress(Rejected):
            page = await self.api.look_up(
                method, PATIENCE, include_all_metadata=True, limit=200, **where
            )
            return {message["ts"] for message in page["messages"] if is_ours(message)}
        return set()
