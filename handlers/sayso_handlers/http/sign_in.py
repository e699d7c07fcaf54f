"""The pages of a sign-in: Slack says whose browser it is, and then they connect an account.

No step keeps anything in memory. Who the browser is, is in its encrypted cookie and never in a URL.
"""

import re
import secrets
from collections.abc import Awaitable, Callable
from typing import TypeVar
from urllib.parse import urlsplit

import structlog
from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from sayso.agent.definition.definition import Definition
from sayso.domain.directory import LookupFailed
from sayso.facade.admin import Refused
from sayso.facade.connections import ConnectionDesk, WrongPerson
from sayso.facade.conversations import StoreError
from sayso.facade.sign_ins import CONNECT_PATH
from sayso.facade.vault import Cipher
from sayso_handlers.http.pages import page, redirect
from sayso_handlers.slack.client.manifest import SIGN_IN_PATH
from sayso_handlers.slack.client.openid import NotVouchedFor, SlackSignIn
from sayso_tools.connections.keyring import CALLBACK_PATH
from sayso_tools.support.words import in_words

log = structlog.get_logger()

M = TypeVar("M", bound=BaseModel)
_Step = Callable[[web.Request], Awaitable[web.Response]]

_TO_BEGIN, _TO_FINISH = 600, 3600
"""For how many seconds Slack's word on a browser counts."""
_NOT_CONNECTED = "Not connected"
_AGAIN = "Press Connect in Slack again."
_NOT_THIS_BROWSER = (
    "This sign-in was not started in this browser, or it has run out, so nothing was connected. "
    "Don't pass this page's address on. To connect your own account, start from Slack."
)


class _Browser(BaseModel):
    id: str = Field(default_factory=secrets.token_urlsafe)
    user: str = ""

    @property
    def session(self) -> str:
        return f"{self.id}:{self.user}"


class _Trip(BaseModel):
    """To Slack and back, as the `state`."""

    browser: str
    nonce: str
    then: str


class SignInPages:
    def __init__(
        self,
        definition: Definition,
        connections: ConnectionDesk,
        slack: SlackSignIn,
        on_change: Callable[[str], None],
    ) -> None:
        """`on_change` is told who has connected something."""
        self._definition, self._connections, self._slack = definition, connections, slack
        self._on_change = on_change
        keys = definition.settings.env.secret_keys
        self._cookies, self._states = Cipher(keys, "cookie"), Cipher(keys, "state")
        self._is_secure = (definition.settings.public_url or "").startswith("https:")
        # With this prefix, no neighbouring host can plant one.
        self._cookie = "__Host-sayso" if self._is_secure else "sayso"

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get(f"{CONNECT_PATH}/{{name}}", self._answering(self._connect), allow_head=False),
            web.get(SIGN_IN_PATH, self._answering(self._back_from_slack), allow_head=False),
            web.get(CALLBACK_PATH, self._answering(self._back_from_service), allow_head=False),
        ]

    async def _connect(self, request: web.Request) -> web.Response:
        name, wait_id = request.match_info["name"], request.query.get("wait", "")
        if name not in self._connections.tables or not re.fullmatch(r"[0-9a-f]{0,32}", wait_id):
            text = "I don't know this link. You can connect from my Home tab in Slack."
            return page(_NOT_CONNECTED, text, status=404)
        browser = self._browser(request, _TO_BEGIN)
        if not (browser and browser.user):
            then = f"{CONNECT_PATH}/{name}" + (f"?wait={wait_id}" if wait_id else "")
            return self._to_slack(self._browser(request, _TO_FINISH) or _Browser(), then)
        person, url = await self._connections.begin(browser.user, browser.session, name, wait_id)
        whose = (
            "Sayso will use the account that you choose for your own requests."
            if self._connections.tables[name].is_personal
            else "Sayso will use the account that you choose for everyone's requests."
        )
        # A link and not a redirect, so that no other site can have it happen unseen.
        return page(
            f"Connect {in_words(name)}",
            f"You are signed in to Slack as {person.name}. {whose}",
            link=(f"Continue to {urlsplit(url).hostname}", url),
        )

    def _to_slack(self, browser: _Browser, then: str) -> web.Response:
        """Whoever the cookie named is dropped, or coming here would renew Slack's word."""
        trip = _Trip(browser=browser.id, nonce=secrets.token_urlsafe(16), then=then)
        state = self._states.encrypt(trip.model_dump_json())
        url = self._slack.url(self._definition.public_url + SIGN_IN_PATH, state, trip.nonce)
        return self._remembering(_Browser(id=browser.id), redirect(url))

    async def _back_from_slack(self, request: web.Request) -> web.Response:
        browser = self._browser(request, _TO_FINISH)
        trip = _read(_Trip, self._states.decrypt(request.query.get("state"), _TO_FINISH))
        if not (browser and trip and secrets.compare_digest(browser.id, trip.browser)):
            raise Refused(_NOT_THIS_BROWSER)
        if not (code := request.query.get("code")):
            raise Refused(f"I need Slack to tell me who you are. {_AGAIN}")
        public_url = self._definition.public_url
        try:
            browser.user = await self._slack.user(code, public_url + SIGN_IN_PATH, trip.nonce)
        except NotVouchedFor as error:
            log.warning("Sign in with Slack failed", error=str(error))
            raise Refused(f"{error} {_AGAIN}") from None
        return self._remembering(browser, redirect(public_url + trip.then))

    async def _back_from_service(self, request: web.Request) -> web.Response:
        browser = self._browser(request, _TO_FINISH)
        url = self._definition.public_url + request.raw_path
        if not (browser and browser.user):
            await self._connections.cancel(url)
            raise Refused(_NOT_THIS_BROWSER)
        name = await self._connections.finish(browser.user, browser.session, url)
        self._on_change(browser.user)
        return page(
            f"{in_words(name)} is connected",
            "You can close this page and go back to Slack. Whatever was waiting for it goes on.",
        )

    def _answering(self, step: _Step) -> _Step:
        async def answer(request: web.Request) -> web.Response:
            try:
                return await step(request)
            except Refused as refusal:
                response = page(_NOT_CONNECTED, str(refusal), status=403)
                if isinstance(refusal, WrongPerson):  # The right one may use this browser next.
                    response.del_cookie(self._cookie, secure=self._is_secure)
                return response
            except (StoreError, LookupFailed):
                text = "I can't reach Slack or my database just now. Reload this page in a moment."
                return page("Not done yet", text, status=503)

        return answer

    def _browser(self, request: web.Request, max_age: int) -> _Browser | None:
        return _read(_Browser, self._cookies.decrypt(request.cookies.get(self._cookie), max_age))

    def _remembering(self, browser: _Browser, response: web.Response) -> web.Response:
        response.set_cookie(
            self._cookie,
            self._cookies.encrypt(browser.model_dump_json()),
            max_age=_TO_FINISH,
            secure=self._is_secure,
            httponly=True,
            samesite="Lax",
        )
        return response


def _read(shape: type[M], text: str | None) -> M | None:
    try:
        return shape.model_validate_json(text or "")
    except ValidationError:
        return None
