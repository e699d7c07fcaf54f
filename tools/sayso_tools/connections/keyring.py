"""Everyone's tokens. The SDK does all of OAuth, and locks in the store while it refreshes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from mcp.client.oauth import (
    AuthContext,
    AuthorizationFailedError,
    AuthorizationRequiredError,
    AuthorizationServerMetadata,
    Challenge,
    OAuthApp,
    OAuthError,
    OAuthStore,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoreKey,
    UserAuth,
    issuer_hash,
)

from sayso_tools.connections.config import ConnectionTable
from sayso_tools.contract import ToolError
from sayso_tools.waits import NeedsSignIn

CALLBACK_PATH = "/oauth/{issuer_hash}/callback"

TokenDemand = Mapping[str, Any] | None
"""The parameters of a server's `WWW-Authenticate`, as NeedsSignIn carries them."""

_DEMANDED = ("error", "scope", "resource_metadata")


class SignInFailed(ToolError):
    """It says why, as the end of a sentence. Asking the person to connect would not help."""

    def __init__(self, error: OAuthError) -> None:
        is_unregistered = isinstance(error, PreRegistrationRequiredError)
        why = "it takes only clients that an admin has registered" if is_unregistered else error
        super().__init__(str(why).rstrip("."))
        self.reason, self.is_passing = error.reason, isinstance(error, OAuthUnavailableError)


def callback_url(public_url: str, issuer: str) -> str:
    return public_url + CALLBACK_PATH.format(issuer_hash=issuer_hash(issuer))


def demand_in(params: TokenDemand) -> dict[str, str] | None:
    """The rest is free text, and is not to be stored."""
    return {key: str(params[key]) for key in _DEMANDED if key in params} if params else None


class _Shredder:
    """A store that deletes the sign-in that it is asked for. The SDK has no way to cancel one."""

    def __init__(self, store: OAuthStore) -> None:
        self._store = store

    async def get(self, key: StoreKey, /) -> None:
        if key.kind == "pending_authorization" and (value := await self._store.get(key)):
            await self._store.compare_and_set(key, value, None, None)

    async def compare_and_set(self, *_: object) -> bool:
        return False


class Keyring:
    """An `owner` is a person or EVERYONE. Any method may raise SignInFailed."""

    def __init__(self, connections: Mapping[str, ConnectionTable], store: OAuthStore) -> None:
        self.connections = connections
        self._app = OAuthApp("Sayso", store=store, server_settings=self._settings)
        self._canceller = OAuthApp("Sayso", store=_Shredder(store))

    async def token(
        self, name: str, owner: str, rejected: str | None = None, demand: TokenDemand = None
    ) -> str:
        """It is refreshed if it ends soon, or is the `rejected` one. Raises NeedsSignIn."""
        auth, challenge = self._auth(name, owner), self._challenge(name, demand)
        with _in_our_terms():
            try:
                return await auth.get_access_token(rejected_token=rejected, challenge=challenge)
            except AuthorizationRequiredError:
                raise NeedsSignIn(demand_in(demand)) from None

    async def has_lapsed(self, name: str, owner: str) -> bool:
        """As far as is on record: a revoked token shows only once it has been tried."""
        with suppress(OAuthError):
            return (await self._auth(name, owner).status()).state != "authorized"
        return False

    async def start(
        self, name: str, owner: str, demand: TokenDemand, *, session: str, public_url: str
    ) -> str:
        """Returns where to send the browser. Only that `session` can finish."""
        with _in_our_terms():
            request = await self._auth(name, owner).start_authorization(
                self._challenge(name, demand),
                session_id=session,
                redirect_uri=public_url + CALLBACK_PATH,
            )
        return request.url

    async def finish(self, url: str, owner: str, *, session: str) -> str:
        """Returns the connection's name. A repeat is harmless."""
        with _in_our_terms():
            result = await self._app.finish_authorization(url, user_id=owner, session_id=session)
        return result.account or ""

    async def cancel(self, url: str) -> None:
        """Nobody can then finish the sign-in that this callback belongs to."""
        with _in_our_terms(), suppress(AuthorizationFailedError):
            await self._canceller.finish_authorization(url, user_id="nobody", session_id="none")

    async def revoke(self, name: str, owner: str) -> bool:
        """The tokens are deleted in any case. Returns whether their issuer has ended them too."""
        with _in_our_terms():
            return await self._auth(name, owner).delete_tokens()

    async def issuer_of(self, name: str) -> AuthorizationServerMetadata:
        with _in_our_terms():
            return (await self._auth(name, "nobody").discover()).authorization_server

    def _auth(self, name: str, owner: str) -> UserAuth:
        return self._app.auth(self.connections[name].url, user_id=owner, account=name)

    def _challenge(self, name: str, demand: TokenDemand) -> Challenge | None:
        params = demand_in(demand)
        return Challenge(server_url=self.connections[name].url, params=params) if params else None

    async def _settings(self, context: AuthContext) -> ServerSettings:
        table = self.connections.get(context.account or "")
        if table is None or table.url != context.server_url:
            raise OAuthError("The config has changed in the meantime")
        client = None
        if table.client_id and table.issuer:
            client = RegisteredClient(
                issuer=table.issuer, client_id=table.client_id, client_secret=table.client_secret
            )
        return ServerSettings(client=client, issuer=table.issuer, scopes=table.scopes)


@contextmanager
def _in_our_terms() -> Iterator[None]:
    try:
        yield
    except OAuthError as error:
        raise SignInFailed(error) from None
