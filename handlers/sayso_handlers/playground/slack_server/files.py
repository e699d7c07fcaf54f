"""The files that people upload, and their private download addresses."""

import mimetypes
import secrets
import time
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote

from aiohttp import web

from .settings import Settings
from .wire import Json

SIGN_IN_PAGE = "<!DOCTYPE html><html><title>Slack</title><h1>Sign in to Local</h1></html>"
FILETYPES = {"txt": "text", "log": "text", "md": "markdown", "py": "python", "jpeg": "jpg"}


class File(NamedTuple):
    info: Json
    channel: str
    data: bytes


class Files:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # Known once the server has a port.
        self.origin = ""
        self.stored: dict[str, File] = {}

    def add(self, user: str, channel: str, name: str, data: bytes, mimetype: str | None) -> Json:
        id = f"F{secrets.token_hex(5).upper()}"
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

    async def serve(self, request: web.Request) -> web.Response:
        is_bot = request.headers.get("authorization") == f"Bearer {self._settings.bot_token}"
        if not is_bot or "files:read" not in self._settings.scopes:
            # Slack does not refuse: a careless client takes this page for the file.
            return web.Response(text=SIGN_IN_PAGE, content_type="text/html")
        if not (file := self.stored.get(request.match_info["id"])):
            raise web.HTTPNotFound
        return web.Response(body=file.data, headers={"content-type": file.info["mimetype"]})


def _sniff(data: bytes) -> str:
    try:
        is_text = "\0" not in data.decode()
    except UnicodeDecodeError:
        is_text = False
    return "text/plain" if is_text else "application/octet-stream"
