"""Sign in with Slack: which person a browser belongs to."""

import secrets
from urllib.parse import urljoin

import aiohttp
import jwt
from slack_sdk.errors import SlackApiError
from slack_sdk.oauth import OpenIDConnectAuthorizeUrlGenerator
from slack_sdk.web.async_client import AsyncWebClient

from sayso.settings import Environment
from sayso_handlers.slack.client.api import SlackApi
from sayso_handlers.slack.client.installation import Identity
from sayso_handlers.slack.client.manifest import SIGN_IN_SCOPE

_CLAIMS = "https://slack.com/"
_CLOCK_SKEW = 60


class NotVouchedFor(Exception):
    """The message is fit to show."""


class SlackSignIn:
    def __init__(self, api: SlackApi, me: Identity, env: Environment) -> None:
        # Not the bot's client, whose failures say whether the bot's token is good.
        self._client = AsyncWebClient(
            base_url=api.client.base_url, session=api.session, retry_handlers=[]
        )
        self._client.proxy = api.client.proxy
        self._issuer = urljoin(api.client.base_url, "..").rstrip("/")
        self._me = me
        self._id, self._secret = env.slack_client_id or "", env.slack_client_secret or ""

    def url(self, back_to: str, state: str, nonce: str) -> str:
        return OpenIDConnectAuthorizeUrlGenerator(
            client_id=self._id,
            redirect_uri=back_to,
            scopes=[SIGN_IN_SCOPE],
            authorization_url=f"{self._issuer}/openid/connect/authorize",
        ).generate(state, nonce, self._me.team_id)

    async def user(self, code: str, back_to: str, nonce: str) -> str:
        try:
            answer = await self._client.openid_connect_token(self._id, self._secret, code, back_to)
            # It comes straight from Slack over TLS, which stands for its signature (OIDC 3.1.3.7).
            claims = jwt.decode(
                answer.get("id_token", ""),
                options={
                    "verify_signature": False,
                    "verify_aud": True,
                    "verify_iss": True,
                    "verify_exp": True,
                    "require": ["exp", "nonce", f"{_CLAIMS}user_id", f"{_CLAIMS}team_id"],
                },
                audience=self._id,
                issuer=self._issuer,
                leeway=_CLOCK_SKEW,
            )
        except SlackApiError as error:
            why = getattr(error.response, "data", None)
            why = why.get("error") if isinstance(why, dict) else "no answer"
            raise NotVouchedFor(f"Slack didn't confirm who you are ({why}).") from None
        except (aiohttp.ClientError, TimeoutError, jwt.InvalidTokenError) as error:
            why = type(error).__name__
            raise NotVouchedFor(f"Slack didn't confirm who you are ({why}).") from None
        if not secrets.compare_digest(str(claims["nonce"]).encode(), nonce.encode()):
            raise NotVouchedFor("Slack's answer belongs to another sign-in.")
        organisation = {"enterprise_id": claims.get(f"{_CLAIMS}enterprise_id")}
        account = {"team_id": claims[f"{_CLAIMS}team_id"], "enterprise_user": organisation}
        if not self._me.is_ours(account):
            raise NotVouchedFor("You signed in to another Slack workspace than mine.")
        return str(claims[f"{_CLAIMS}user_id"])
