"""Addresses that stay the same when the bot restarts, as clients and a sign-in's links need."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from sayso.settings import Settings

PUBLIC_URL = "SAYSO_PUBLIC_URL"


@contextmanager
def reserved_port() -> Iterator[int]:
    """A server can listen there, but the system hands the port to nobody else meanwhile."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("", 0))  # It never listens. BSD would not let it share 127.0.0.1 itself.
        yield holder.getsockname()[1]


def port_for(settings: Settings, reserved: int) -> int:
    """A registered client's redirect URL is fixed, so a config that signs in may name the port."""
    port = urlsplit(settings.public_url or "").port
    is_named = settings.sign_ins and settings.public_url == f"http://127.0.0.1:{port}"
    return port if port and is_named else reserved
