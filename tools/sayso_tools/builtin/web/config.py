"""[tools.fetch]."""

import re
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated

from pydantic import AfterValidator, Field, PlainValidator
from yarl import URL

from sayso_tools.builtin.web.urls import hostname
from sayso_tools.support.config import Table, Text

Network = IPv4Network | IPv6Network


def _host(written: str) -> str:
    name = written.removeprefix("*.")
    with suppress(ValueError):
        if not re.search(r"[*/\s]", name) and (host := hostname(URL.build(host=name.strip("[]")))):
            return written.removesuffix(name) + host
    raise ValueError('expected a host alone, such as "docs.python.org" or "*.example.com"')


def _network(written: object) -> Network:
    try:
        return ip_network(str(written))
    except ValueError:
        raise ValueError('expected an address, or a network such as "10.20.0.0/16"') from None


def _proxy(written: str) -> str:
    with suppress(ValueError):
        url = URL(written)
        if url.scheme in ("http", "https") and url.host and url.port and url.path_qs == "/":
            return written
    raise ValueError('expected an HTTP proxy, such as "http://proxy.example.com:3128"')


Proxy = Annotated[Text, AfterValidator(_proxy)]


class Fetch(Table):
    hosts: tuple[Annotated[Text, AfterValidator(_host)], ...] = ()
    allow_networks: tuple[Annotated[Network, PlainValidator(_network)], ...] = ()
    proxy: Proxy | None = Field(default=None, repr=False)

    def lists(self, url: URL) -> bool:
        host = hostname(url)
        return any(
            host.endswith(entry[1:]) if entry.startswith("*.") else host == entry
            for entry in self.hosts
        )
