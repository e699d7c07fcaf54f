"""Connecting and disconnecting accounts. Importing this loads the MCP SDK, which is slow."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime

import structlog

from sayso.agent.definition.definition import Definition
from sayso.domain.directory import Directory, Person, is_admin
from sayso.facade.admin import Administration, Refused
from sayso.facade.conversations import FrontDoor
from sayso.facade.sign_ins import CONNECT_PATH, SignIns
from sayso.facade.vault import Vault
from sayso.store import credentials
from sayso_tools.connections.keyring import Keyring, SignInFailed
from sayso_tools.connections.lending import Lender
from sayso_tools.contract import EVERYONE
from sayso_tools.support.words import in_words

log = structlog.get_logger()

_PATIENCE = 10
_TOO_LONG = (
    "Signing in is taking too long, and may have been cut off. Reload this page, and if that "
    "doesn't help, press Connect in Slack again."
)
_NOT_THEIRS = (
    "This sign-in was started by someone else, or in another browser, so nothing was connected. "
    "Don't pass this page's address on. To connect your own account, start from Slack."
)
_WHY_NOT = {
    "wrong_user": _NOT_THEIRS,
    "wrong_session": _NOT_THEIRS,
    "access_denied": "Access wasn't granted, so nothing was connected.",
    **dict.fromkeys(
        ["expired", "unknown_state"], "This sign-in has run out. Press Connect in Slack again."
    ),
}


class WrongPerson(Refused):
    pass


@dataclass(frozen=True)
class ConnectionLine:
    name: str
    is_shared: bool
    since: datetime | None
    url: str
    """Where to connect it. Empty if the config no longer has it."""
    is_awaited: bool = False
    """A call is waiting for an admin, who has no other button to connect it with."""
    has_lapsed: bool = False
    """Its tokens are known to be of no more use."""


class ConnectionDesk:
    """A `user` is one whom Slack has vouched for, and a `session` is their browser's."""

    def __init__(self, definition: Definition, door: FrontDoor, directory: Directory) -> None:
        settings = definition.settings
        self.tables = settings.sign_ins
        self.vault = Vault(door, settings.env.secret_keys)
        self._keyring = Keyring(self.tables, self.vault)
        self.lender = Lender(self._keyring, self._timeout_of)
        self.on_connect: dict[str, Callable[[str, str], Awaitable[object]]] = {}
        """By connection: what is given its owner and their token, before any call goes on."""
        self._definition, self._door, self._directory = definition, door, directory
        self._admin, self._sign_ins = Administration(definition, door, directory), SignIns(door)

    async def lines(self, user: str, *, with_shared: bool) -> list[ConnectionLine]:
        lines = []
        for owner in [user, EVERYONE] if with_shared else [user]:
            since = await self._sign_ins.of_owner(owner)
            offered = [name for name in self.tables if self._owner(name, user) == owner]
            for name in sorted({*offered, *since}):
                url = f"{self._definition.public_url}{CONNECT_PATH}/{name}" * (name in offered)
                is_shared = owner == EVERYONE
                wait = url and is_shared and await self._sign_ins.latest_wait(owner, name)
                url += f"?wait={wait}" if wait else ""  # It has the scopes that the call lacks.
                has_lapsed = bool(
                    url and name in since and await self._keyring.has_lapsed(name, owner)
                )
                lines.append(
                    ConnectionLine(name, is_shared, since.get(name), url, bool(wait), has_lapsed)
                )
        return lines

    async def begin(self, user: str, session: str, name: str, wait_id: str) -> tuple[Person, str]:
        """Who they are, and where they sign in. Raises Refused or LookupFailed."""
        owner, demand, attempt = self._owner(name, user), None, f"connect {in_words(name)}"
        if not (person := await self._directory.person(user, fresh=True)).is_active:
            raise WrongPerson("Your Slack account is no longer active.")
        if wait_id:
            awaited = await self._sign_ins.awaited(wait_id)
            if awaited is None or awaited.connection != name:
                raise Refused("I don't know this link. You can connect from my Home tab in Slack.")
            demand = awaited.challenge
            if awaited.owner != owner:
                answer = (
                    f"This link was made for someone else, and you are signed in to Slack as "
                    f"{person.name}. Nothing was connected. To connect your own account, open my "
                    "Home tab in Slack."
                )
                await self._refuse(user, attempt, "another person's link", answer)
        if owner == EVERYONE and not await self._is_admin(user):
            answer = f"Only an admin can {attempt} for everyone."
            await self._refuse(user, attempt, "not an admin", answer)
        try:
            return person, await self._keyring.start(
                name, owner, demand, session=session, public_url=self._definition.public_url
            )
        except SignInFailed as failure:
            raise self._explained(failure) from None

    async def finish(self, user: str, session: str, url: str) -> str:
        """Returns the connection's name, and raises as `begin` does. A repeat is harmless."""
        owner = user
        try:
            try:
                name = await self._exchange(url, owner, session)
            except SignInFailed as failure:
                if failure.reason != "wrong_user" or not await self._is_admin(user):
                    raise
                name = await self._exchange(url, owner := EVERYONE, session)
        except SignInFailed as failure:
            if _WHY_NOT.get(failure.reason) is _NOT_THEIRS:
                await self.cancel(url)
                await self._refuse(user, "finish a sign-in", "another's sign-in", _NOT_THEIRS)
            raise self._explained(failure) from None
        if follow_up := self.on_connect.get(name):
            try:
                await follow_up(owner, await self._keyring.token(name, owner))
            except Exception as error:  # The next call tries again, and says what is wrong.
                log.warning("a server's tools were not listed", server=name, detail=str(error))
        await self._sign_ins.finished(owner, name, user)
        return name

    async def cancel(self, url: str) -> None:
        """For a callback in the wrong browser, whose code may be for another person's account."""
        try:
            await self._keyring.cancel(url)
        except SignInFailed as failure:
            raise self._explained(failure) from None

    async def disconnect(self, user: str, name: str, *, is_shared: bool) -> bool:
        """Returns what `end_connection` does. Raises Refused."""
        if is_shared:
            await self._admin.require_admin(user, f"disconnect {in_words(name)}", None)
        owner = EVERYONE if is_shared else user
        return await end_connection(self._door, self._keyring, owner, name, user)

    async def _exchange(self, url: str, owner: str, session: str) -> str:
        """The SDK would wait minutes for a replica that died in it. It never cuts its own short."""
        try:
            async with asyncio.timeout(_PATIENCE):
                return await self._keyring.finish(url, owner, session=session)
        except TimeoutError:
            raise Refused(_TOO_LONG) from None

    def _owner(self, name: str, user: str) -> str:
        return user if self.tables[name].is_personal else EVERYONE

    def _timeout_of(self, name: str) -> float:
        tool = self._definition.tools.get(name)
        return (tool and tool.timeout) or self._definition.settings.agent.tool_timeout

    async def _is_admin(self, user: str) -> bool:
        return await is_admin(self._directory, self._definition.settings.admins, user)

    async def _refuse(self, user: str, attempt: str, why: str, answer: str) -> None:
        try:
            await self._admin.refuse(user, attempt, None, why, answer)
        except Refused:
            raise WrongPerson(answer) from None

    def _explained(self, failure: SignInFailed) -> Refused:
        log.warning("a sign-in failed", reason=failure.reason, detail=str(failure))
        then = "Try again from Slack in a moment" if failure.is_passing else "Tell an admin"
        why = _WHY_NOT.get(failure.reason, f"Signing in didn't work: {failure}. {then}.")
        return Refused(self._admin.redact(why))


async def end_connection(
    door: FrontDoor, keyring: Keyring | None, owner: str, name: str, by: str | None
) -> bool:
    """False if the service may still honour a token. It is gone from here in any case."""
    is_revoked = name not in await door.database.transact(credentials.connections_of, owner)
    if not is_revoked and keyring and name in keyring.connections:
        try:
            is_revoked = await keyring.revoke(name, owner)
        except SignInFailed as failure:
            log.warning("tokens were not revoked", connection=name, reason=failure.reason)
    await door.database.transact(credentials.erase, owner, name)
    await SignIns(door).ended(owner, name, by)
    return is_revoked
