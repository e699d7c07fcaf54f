"""What `auth` needs: variables, an address, and servers that will sign people in."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from sayso.facade.conversations import open_front_door
from sayso.settings import Settings
from sayso.settings.sign_in_needs import flaw_in_public_url, missing_for_sign_in
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.slack.client.manifest import SIGN_IN_PATH, SIGN_IN_SCOPE

if TYPE_CHECKING:
    from sayso_tools.connections.keyring import Keyring

_CHECK = "sign-in"


async def check_sign_in(settings: Settings, *, has_database: bool) -> AsyncIterator[Finding]:
    if not settings.sign_ins:
        return
    from mcp.client.oauth import InMemoryOAuthStore  # The SDK takes a second to import.

    from sayso_tools.connections.keyring import Keyring

    for problem in filter(None, [*missing_for_sign_in(settings), flaw_in_public_url(settings)]):
        yield Finding("fail", _CHECK, problem)
    public_url = settings.public_url or "PUBLIC_URL"
    yield Finding(
        "skip",
        _CHECK,
        f"Slack does not say whether the app has the user scope {SIGN_IN_SCOPE} and the redirect "
        f"URL {public_url}{SIGN_IN_PATH}. `sayso manifest --sign-in {public_url}` has both.",
    )
    keyring = Keyring(settings.sign_ins, InMemoryOAuthStore())
    for name in settings.sign_ins:
        yield await _check_issuer(keyring, name, public_url)
    if has_database and settings.env.secret_keys:
        yield await _check_keys(settings)


async def _check_issuer(keyring: "Keyring", name: str, public_url: str) -> Finding:
    from sayso_tools.connections.keyring import SignInFailed, callback_url

    try:
        server = await keyring.issuer_of(name)
    except SignInFailed as failure:
        advice = "Check its `url` and `issuer`."
        return Finding("fail", _CHECK, f"Nobody can sign in to {name}: {failure}. {advice}")
    back_to = callback_url(public_url, server.issuer)
    if "S256" not in server.code_challenge_methods_supported:
        return Finding("fail", _CHECK, f"{name}: {server.issuer} does not offer PKCE with S256.")
    if not (keyring.connections[name].client_id or server.registration_endpoint):
        return Finding(
            "fail",
            _CHECK,
            f"{name} takes only registered clients. Register one with the redirect URL {back_to}, "
            f'and set `client_id`, `client_secret` and issuer = "{server.issuer}".',
        )
    return Finding("ok", _CHECK, f"{name} signs in at {server.issuer}, and returns to {back_to}")


async def _check_keys(settings: Settings) -> Finding:
    from sayso.facade.vault import Vault

    async with open_front_door(settings) as door:
        found = await Vault(door, settings.env.secret_keys).census()
    if unknown := found["unknown"]:
        problem = f"SAYSO_SECRET_KEY does not open some stored tokens ({unknown})."
        advice = "Add the old key after a comma, or their owners will have to connect again."
        return Finding("warn", _CHECK, f"{problem} {advice}")
    if older := found["older"]:
        problem = f"Some stored tokens ({older}) still need an older key in SAYSO_SECRET_KEY."
        return Finding("warn", _CHECK, f"{problem} Restart Sayso before you remove it.")
    return Finding("ok", _CHECK, "Every stored token is under the first key of SAYSO_SECRET_KEY")
