"""One HTTP request, sent once, with an honest account of how it failed.

No message repeats the URL, since a part of a secret would not be redacted.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from yarl import URL

from sayso_tools.contract import MAX_RESULT_BYTES, NoResult, Output, ToolError
from sayso_tools.support.calling import in_own_thread
from sayso_tools.support.encodings import text_of

_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10)  # The call's own limit covers the rest.


class Unreachable(ToolError):
    """Nothing was sent."""


class RequestFailed(NoResult):
    """The request was sent, so it may have had an effect."""


@dataclass(frozen=True)
class HttpResponse:
    status: int
    status_line: str
    media_type: str
    charset: str | None
    location: str | None
    body: bytes = field(repr=False)

    async def text(self, legacy: str) -> str | None:
        if self.media_type == "application/pdf":  # Its first bytes pass for text.
            return None
        return await in_own_thread(lambda: text_of(self.body, legacy, self.charset))

    async def result(self, legacy: str) -> str | Output:
        """The body alone, so that JSON or CSV can be stored as a table."""
        if not self.body:
            return self.status_line
        if self.media_type in _IMAGES:
            return Output(f"{self.status_line}: an image.", images=[self.body])
        size = f"{len(self.body):,} bytes of {self.media_type}"
        return (
            await self.text(legacy) or f"{self.status_line}: {size}, which cannot be shown as text."
        )

    async def complaint(self, legacy: str) -> str:
        return f"{self.status_line}\n{await self.text(legacy) or ''}".strip()


async def send(
    method: str,
    url: URL,
    *,
    headers: Sequence[tuple[str, str]] = (),
    json: Any = None,
    proxy: str | None = None,
    socket_factory: aiohttp.SocketFactoryType | None = None,
) -> HttpResponse:
    """Follows no redirect, and takes no proxy from the environment."""
    connector = aiohttp.TCPConnector(socket_factory=socket_factory)
    try:
        async with (
            aiohttp.ClientSession(
                connector=connector,
                timeout=_TIMEOUT,
                proxy=proxy,
                headers={"User-Agent": "Sayso"},
                middlewares=[_once],
            ) as session,
            session.request(method, url, headers=headers, json=json, allow_redirects=False) as got,
        ):
            line = f"HTTP {got.status} {got.reason or ''}".strip()
            body = await _read(got, line)
            location = got.headers.get("Location")
            return HttpResponse(got.status, line, got.content_type, got.charset, location, body)
    except aiohttp.ClientHttpProxyError as error:
        raise Unreachable(f"The proxy refused to connect: HTTP {error.status}.") from None
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        route = " through the proxy" if proxy else ""
        raise Unreachable(f"Could not connect{route}: {_reason(error)}.") from None
    except aiohttp.InvalidURL:
        raise Unreachable("Could not connect: the host is not a valid name or address.") from None
    except aiohttp.ClientError as error:
        raise RequestFailed(f"The response was broken ({type(error).__name__}).") from None


async def _once(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """On these errors aiohttp would send a PUT or a DELETE a second time."""
    try:
        return await handler(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
        raise RequestFailed("The connection closed before a response came.") from None


async def _read(response: aiohttp.ClientResponse, status_line: str) -> bytes:
    """Counts bytes as they are unpacked, so a small bomb is refused like a large body."""
    too_large = RequestFailed(f"{status_line}, with a body over {MAX_RESULT_BYTES:,} bytes.")
    if response.method != "HEAD" and (response.content_length or 0) > MAX_RESULT_BYTES:
        raise too_large
    chunks, size = [], 0
    async for chunk in response.content.iter_any():
        if (size := size + len(chunk)) > MAX_RESULT_BYTES:
            raise too_large
        chunks.append(chunk)
    return b"".join(chunks)


def _reason(error: OSError) -> str:
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "the host was not found"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return "the server's certificate is not trusted"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    return os.strerror(error.errno).lower() if error.errno else "the server did not answer"
