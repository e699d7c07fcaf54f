"""Fetching a file that someone shared. Every failure is a sentence for them to read."""

import asyncio
from typing import Any

import aiohttp
from yarl import URL

from sayso.domain.directory import CannotTellYet, LookupFailed
from sayso_handlers.slack.client.api import Rejected, SlackApi, SlackFailure
from sayso_handlers.slack.client.file_hosts import is_slacks, may_get_token, transfer_options
from sayso_tools.builtin.data.canvases import is_canvas
from sayso_tools.contract import MAX_FILE_BYTES
from sayso_tools.support.words import spoken

_PATIENCE = 30
_RETRY_DELAYS = (0.2, 1)
_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_REDIRECTS = 5

_TOO_LARGE = f"It is over the limit of {MAX_FILE_BYTES // 10**6} MB."
_GONE = "It has been deleted, or is not shared with me."
_NO_ACCESS = "Slack does not let me open it."
_WEB_PAGE = (
    "Slack sent a web page, such as its sign-in page, in place of the file. "
    "Please paste its text or upload a copy."
)
_REFUSALS = {
    "file_not_found": _GONE,
    "file_deleted": _GONE,
    "access_denied": _NO_ACCESS,
    "not_visible": _NO_ACCESS,
    "missing_scope": "The Slack app lacks the files:read scope. An admin has to add it.",
}


async def download(api: SlackApi, file_id: str) -> bytes:
    """Raises LookupFailed."""
    file = await _describe(api, file_id)
    url, delays = _address(file), iter(_RETRY_DELAYS)
    while True:
        try:
            return await _fetch(api, url, file.get("size"))
        except TimeoutError:
            raise LookupFailed("The download took too long. Please share it again.") from None
        except ValueError:
            raise LookupFailed("Slack gave no usable address for it.") from None
        except aiohttp.ClientError:
            if (delay := next(delays, None)) is None:
                raise LookupFailed("The download kept failing. Please share it again.") from None
            await asyncio.sleep(delay)


async def _describe(api: SlackApi, file_id: str) -> dict[str, Any]:
    """What a message says of its file may be stale, or in Slack Connect a mere stub."""
    try:
        return dict((await api.look_up("files_info", _PATIENCE, file=file_id))["file"])
    except SlackFailure as failure:
        otherwise = f"Slack would not give it to me ({spoken(failure.code)})."
        kind = LookupFailed if isinstance(failure, Rejected) else CannotTellYet
        raise kind(_REFUSALS.get(failure.code, otherwise)) from None


def _address(file: dict[str, Any]) -> str:
    if file.get("mode") == "tombstone":
        raise LookupFailed(_GONE)
    if file.get("is_external") or file.get("mode") == "external":
        raise LookupFailed("It is a link to another service. Please upload a copy.")
    if (file.get("size") or 0) > MAX_FILE_BYTES:
        raise LookupFailed(_TOO_LARGE)
    if not (url := file.get("url_private_download") or file.get("url_private")):
        raise LookupFailed(_NO_ACCESS)
    return str(url)


async def _fetch(api: SlackApi, address: str, size: int | None) -> bytes:
    url, home = URL(address), api.client.base_url
    token = {"Authorization": f"Bearer {api.client.token}"}
    for _ in range(_MAX_REDIRECTS):
        if not is_slacks(url, home):
            raise LookupFailed("Its address leads outside Slack, so I did not fetch it.")
        headers = token if may_get_token(url, home) else {}
        async with api.session.get(url, headers=headers, **transfer_options(api, url)) as response:
            if response.status not in _REDIRECTS:
                return await _read(response, size)
            url = url.join(URL(response.headers.get("Location", "")))
    raise LookupFailed("Slack kept redirecting the download.")


async def _read(response: aiohttp.ClientResponse, size: int | None) -> bytes:
    if response.status == 429 or response.status >= 500:
        response.raise_for_status()  # These may pass.
    if response.status != 200:
        otherwise = f"Slack refused the download (HTTP {response.status})."
        raise LookupFailed(_GONE if response.status in (404, 410) else otherwise)
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if max(len(data), response.content_length or 0) > MAX_FILE_BYTES:
            raise LookupFailed(_TOO_LARGE)
    # The size tells Slack's own page from one that someone uploaded. A canvas has no true size.
    if response.content_type == "text/html" and len(data) != size and not is_canvas(data):
        raise LookupFailed(_WEB_PAGE)
    return bytes(data)
