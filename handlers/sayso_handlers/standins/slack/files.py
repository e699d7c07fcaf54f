"""The files that people and the bot upload."""

import asyncio
import mimetypes
import secrets
import time
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote

from sayso_handlers.standins.values import Json

from .settings import AppSettings

FILETYPES = {"txt": "text", "log": "text", "md": "markdown", "py": "python", "jpeg": "jpg"}


class File(NamedTuple):
    info: Json
    channel: str
    data: bytes


@dataclass
class Slot:
    """An upload that has begun."""

    name: str
    length: int
    data: bytes | None = None


def new_file_id() -> str:
    return f"F{secrets.token_hex(5).upper()}"


class Files:
    def __init__(self, settings: AppSettings) -> None:
        self._settings = settings
        # Known once the server has a port.
        self.origin = ""
        self.stored: dict[str, File] = {}
        self.slots: dict[str, Slot] = {}
        self.sharing: list[asyncio.TimerHandle] = []

    def add(
        self, user: str, channel: str, name: str, data: bytes, mimetype: str | None, id: str = ""
    ) -> Json:
        id = id or new_file_id()
        folder = f"{self.origin}/files-pri/{self._settings.team_id}-{id}"
        extension = PurePosixPath(name).suffix.removeprefix(".").lower()
        info = {
            "id": id,
            "created": int(time.time()),
            "user": user,
            "name": name,
            "title": name,
            "mimetype": mimetype or mimetypes.guess_type(name)[0] or _sniff(data),
            "filetype": FILETYPES.get(extension, extension or "binary"),
            "size": len(data),
            "mode": "hosted",
            "is_external": False,
            "file_access": "visible",
            "url_private": f"{folder}/{quote(name, safe='')}",
            "url_private_download": f"{folder}/download/{quote(name, safe='')}",
        }
        self.stored[id] = File(info, channel, data)
        return info


def _sniff(data: bytes) -> str:
    try:
        is_text = "\0" not in data.decode()
    except UnicodeDecodeError:
        is_text = False
    return "text/plain" if is_text else "application/octet-stream"
