"""Addresses that stay the same when the bot restarts, as clients and a sign-in's links need."""

import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from sayso.settings import Settings
from sayso.settings.files import read_toml


@contextmanager
def reserved_port() -> Iterator[int]:
    """A server can listen there, but the system hands the port to nobody else meanwhile."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("", 0))  # It never listens. BSD would not let it share 127.0.0.1 itself.
        yield holder.getsockname()[1]


def port_for(settings: Settings, reserved: int) -> int:
    """A registered client's redirect URL is fixed, so a config that signs in may name the port."""
    written = str(read_toml(settings.path).get("public_url"))
    named = re.fullmatch(r"http://127\.0\.0\.1:([1-9]\d{0,4})/?", written)
    return int(named[1]) if named and settings.sign_ins else reserved
