"""Where files may be fetched from and sent to. Their addresses are not ours to trust."""

import re
from typing import Any
from urllib.request import proxy_bypass

import aiohttp
from yarl import URL

from sayso_handlers.slack.client.api import SlackApi

_SLACK = re.compile(r"([a-z0-9-]+\.)*slack(-gov|-edge|-files)?\.com")
_FILE_HOST = re.compile(r"files(-origin)?\.slack(-gov)?\.com")
# 50 MB at 2 Mbit/s. A transfer that stalls fails long before that.
_TIMEOUT = aiohttp.ClientTimeout(total=240, sock_connect=15, sock_read=30)


def is_slacks(url: URL, api_url: str) -> bool:
    return _is_at(url, _SLACK, api_url)


def may_get_token(url: URL, api_url: str) -> bool:
    return _is_at(url, _FILE_HOST, api_url)


def _is_at(url: URL, hosts: re.Pattern[str], api_url: str) -> bool:
    api = URL(api_url)
    if url.user or url.password:
        return False
    if (url.scheme, url.host, url.port) == (api.scheme, api.host, api.port):
        return True
    return (url.scheme, url.port) == ("https", 443) and bool(hosts.fullmatch(url.host or ""))


def transfer_options(api: SlackApi, url: URL) -> dict[str, Any]:
    proxy = None if proxy_bypass(url.raw_authority) else api.client.proxy
    return {"allow_redirects": False, "timeout": _TIMEOUT, "proxy": proxy}
