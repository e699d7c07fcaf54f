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
    """Where the bot has to listen for a Connect button to lead to it, and not to production."""
    if not (settings.sign_ins and settings.public_url):
        return reserved
    url = urlsplit(settings.public_url)
    if url.port and settings.public_url == f"http://127.0.0.1:{url.port}":
        return url.port
    raise settings.error(
        "public_url",
        "Connect buttons would lead there, and not to the playground. Write "
        f'public_url = "${{{PUBLIC_URL}}}", and put your real address in that variable in .env.',
    )
