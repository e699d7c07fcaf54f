"""A running Sayso's HTTP API, with requests sent again until it answers."""

import json
import math
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx2

from sayso_tools.support.hosts import is_this_machine

FIRST_CONTACT = 10  # Seconds. A server that has never answered is more likely wrong than busy.
LONG_POLL = 25  # Under the 30 seconds after which many proxies hang up.
PAUSE = 1


class RemoteError(Exception):
    """An answer that sending again would not change."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.is_conflict = status == 409


class NeverReached(Exception):
    pass


class RemoteSayso:
    def __init__(self, say: Callable[[str], None]) -> None:
        """Raises ValueError if a variable is missing or malformed."""
        self._http = _http_client(_address(), _token())
        self._say = say
        self._give_up_at = time.monotonic() + FIRST_CONTACT
        self.trouble = ""  # Why the latest request has to be sent again, if it does.

    @property
    def was_reached(self) -> bool:
        return self._give_up_at == math.inf

    def send(self, method: str, path: str, body: object = None, key: str = "") -> dict[str, Any]:
        """Only for requests that are safe to repeat."""
        content = None if body is None else json.dumps(body)
        headers = {"Idempotency-Key": key} if key else {}
        while True:
            timeout = LONG_POLL + 10 if self.was_reached else FIRST_CONTACT / 2
            try:
                response = self._http.request(
                    method, f"v1/{path}", content=content, headers=headers, timeout=timeout
                )
            except httpx2.TransportError as error:
                self._wait_out(str(error) or type(error).__name__, PAUSE)
                continue
            status, answer = response.status_code, _json_object(response)
            if status == 200 and answer:
                self._give_up_at, self.trouble = math.inf, ""
                return answer
            if is_saysos := {"error", "message"} <= answer.keys():  # Or else it is a proxy's.
                self._give_up_at = math.inf
            words = str(answer["message"]) if is_saysos else f"HTTP {status}"
            # Some proxies drop the route while the server behind it restarts.
            is_unrouted = status == 404 and self.was_reached and not is_saysos
            if status in (408, 429) or status >= 500 or is_unrouted:
                self._wait_out(words, _retry_after(response))
            else:
                self.trouble = ""
                raise RemoteError(words if is_saysos else _not_sayso(response), status)

    def _wait_out(self, trouble: str, seconds: float) -> None:
        is_news, self.trouble = trouble != self.trouble, trouble
        if time.monotonic() + seconds > self._give_up_at:
            raise NeverReached
        if is_news:
            self._say(f"Trying again: {trouble}")
        time.sleep(seconds)


def _http_client(url: httpx2.URL, token: str) -> httpx2.Client:
    try:
        return httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            follow_redirects=False,  # The token is for this address alone.
            # A given transport ignores proxies, which would see the token and not reach us.
            transport=httpx2.HTTPTransport() if is_this_machine(url.host) else None,
        )
    except OSError as error:
        raise ValueError(f"Check SSL_CERT_FILE and SSL_CERT_DIR: {error}.") from error
    except (ImportError, ValueError, httpx2.InvalidURL) as error:  # It may quote a password.
        raise ValueError(
            "Set HTTPS_PROXY, HTTP_PROXY and ALL_PROXY to an http:// address, or unset them."
        ) from error


def _address() -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        url = httpx2.URL(os.environ.get("SAYSO_URL", "").strip())
        if url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query):
            return url
    raise ValueError("Set SAYSO_URL to Sayso's address, such as https://sayso.example.com.")


def _token() -> str:
    token = os.environ.get("SAYSO_TOKEN", "").strip()
    if not re.fullmatch(r"[ -~]+", token):
        raise ValueError("Set SAYSO_TOKEN to the token of a client in Sayso's config.")
    return token


def _json_object(response: httpx2.Response) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(answer := response.json(), dict):
            return answer
    return {}


def _retry_after(response: httpx2.Response) -> float:
    written = response.headers.get("Retry-After", "")
    return max(int(written), PAUSE) if re.fullmatch(r"[0-9]{1,6}", written) else PAUSE


def _not_sayso(response: httpx2.Response) -> str:
    if 300 <= response.status_code < 400:
        return "SAYSO_URL redirects, and the token is not sent on. Set it to the final address."
    return (
        f"SAYSO_URL answered HTTP {response.status_code}, but not as Sayso's API does. "
        "Check the address, and that Sayso's config has a client."
    )
