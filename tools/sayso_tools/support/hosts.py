"""What a host's name says, without a look-up."""

from contextlib import suppress
from ipaddress import ip_address


def is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
