"""The file host: downloads with the token, uploads without it, and what can go wrong."""

from dataclasses import dataclass

from aiohttp import web

from .attachments import CANVAS
from .faults import DropResponse, Endless, Fault, Redirect, SignInPage
from .files import Files
from .settings import AppSettings
from .sockets import drop_connection
from .web_api import ApiCall, WebApi, act_out
from .wire import Violation

TRANSFERS = ("download", "upload")
"""Faults are planned, and calls listed, under these names as for methods."""

SIGN_IN_PAGE = "<!DOCTYPE html><html><title>Slack</title><h1>Sign in to Local</h1></html>"


@dataclass
class Transfers:
    settings: AppSettings
    files: Files
    api: WebApi

    async def download(self, request: web.Request) -> web.StreamResponse:
        fault = self._begin("download", request)
        is_bot = request.headers.get("authorization") == f"Bearer {self.settings.bot_token}"
        if not is_bot or "files:read" not in self.settings.scopes or fault == SignInPage():
            # Slack does not refuse: a careless client takes this page for the file.
            return web.Response(text=SIGN_IN_PAGE, content_type="text/html")
        if not (file := self.files.stored.get(request.match_info["id"])):
            raise web.HTTPNotFound
        match fault:
            case None if file.info["mimetype"] == CANVAS["mimetype"]:
                return web.Response(body=file.data, content_type="text/html", charset="utf-8")
            case None:
                return web.Response(body=file.data, headers={"content-type": file.info["mimetype"]})
            case Redirect(url):
                raise web.HTTPFound(url)
            case DropResponse() | Endless():
                response = web.StreamResponse()
                await response.prepare(request)
                await response.write(file.data[: len(file.data) // 2])
                while fault == Endless():
                    await response.write(bytes(2**20))
                drop_connection(request)
                return response
        return await act_out(fault, request)

    async def upload(self, request: web.Request) -> web.Response:
        data = await request.content.read()
        if fault := self._begin("upload", request):
            return await act_out(fault, request)
        if not (slot := self.files.slots.get(request.match_info["id"])):
            raise web.HTTPNotFound
        if len(data) != slot.length:
            detail = f"{len(data)} bytes came, and {slot.length} were announced"
            self.api.violations.append(Violation("upload", "wrong_length", detail))
            raise web.HTTPBadRequest
        slot.data = data
        return web.Response(text=f"OK - {len(data)}")

    def _begin(self, name: str, request: web.Request) -> Fault | None:
        args = {"file": request.match_info["id"], "has_token": "authorization" in request.headers}
        self.api.calls.append(call := ApiCall(name, args))
        self.api.changes.announce()
        return self.api.planned_fault(call)
