"""Keep `fetch_url` away from this machine and the networks behind its firewall."""

import asyncio
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from sayso_tools.builtin.web.config import Network

_GLOBAL_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Protocol assignments, which older Pythons call global, and Azure's host agent.
_LOOK_PUBLIC = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


def is_permitted(text: str, allowed: Sequence[Network] = ()) -> bool:
    try:
        address = _destination(ip_address(text))
    except ValueError:
        return False
    if any(address in network for network in allowed):
        return True
    if address.is_multicast or any(address in network for network in _LOOK_PUBLIC):
        return False
    return address.is_global and (address.version == 4 or address in _GLOBAL_IPV6)


async def resolves_privately(host: str, allowed: Sequence[Network]) -> bool:
    """All that can be checked before a proxy, which looks the name up again for itself."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):  # In many networks only the proxy knows outside names.
        return False
    return not all(is_permitted(str(address[0]), allowed) for *_, address in found)


def _destination(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Some IPv6 addresses only wrap an IPv4 one."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


class Guard:
    """Makes a connection's socket. It sees the very address, so DNS gets no second answer."""

    def __init__(self, allowed: Sequence[Network]) -> None:
        self._allowed = allowed
        self.has_refused = False

    def __call__(self, address_info: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, address = address_info
        if not is_permitted(address[0], self._allowed):
            self.has_refused = True
            raise PermissionError("not a public address")
        return socket.socket(family, kind, protocol)
