"""Editing a message through the address that came with a click on it, which spends no allowance.

The addresses are secrets and short-lived, so they are kept in memory alone. Without one, or if it
fails, the edit goes by `chat.update`.
"""

import aiohttp
import structlog
from cachetools import TTLCache

from sayso_handlers.slack.client.api import SlackApi
from sayso_handlers.slack.views.blocks import SlackMessage

log = structlog.get_logger()

_USES = 5
_LIFETIME = 25 * 60  # Slack gives it thirty minutes.
_PATIENCE = aiohttp.ClientTimeout(total=5)


class ResponseUrls:
    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._uses_left = TTLCache[tuple[str, str], list[str]](maxsize=10_000, ttl=_LIFETIME)

    def keep(self, channel: str, ts: str, url: str) -> None:
        self._uses_left[channel, ts] = [url] * _USES

    async def replace(self, channel: str, ts: str, page: SlackMessage) -> bool:
        """Whether the message now shows the page.

        A request that was given up on can land later. So none may bring back buttons.
        """
        is_live = any(block["type"] == "actions" for block in page.blocks)
        if is_live or not (uses := self._uses_left.get((channel, ts))):
            return False
        body = {"replace_original": True, "text": page.text, "blocks": page.blocks}
        try:
            async with self._api.session.post(
                uses.pop(),
                json=body,
                timeout=_PATIENCE,
                allow_redirects=False,
                proxy=self._api.client.proxy,
            ) as response:
                if response.status == 200 and await response.text() in ("ok", '{"ok":true}'):
                    return True
                why = f"http_{response.status}"
        except (aiohttp.ClientError, TimeoutError) as error:
            why = type(error).__name__
        log.info("a click's response address failed", error=why)
        uses.clear()
        return False
