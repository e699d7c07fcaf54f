"""What a config needs beyond itself, once it has `auth`."""

from collections.abc import Iterator

from sayso.settings.model import Settings

_SHORTEST_KEY = 32
_MAKE_A_KEY = "Make one with `openssl rand -base64 32`."


def missing_for_sign_in(settings: Settings) -> Iterator[str]:
    env = settings.env
    if not settings.sign_ins:
        return
    if not env.secret_keys:
        yield f"`auth` needs SAYSO_SECRET_KEY, which encrypts people's tokens. {_MAKE_A_KEY}"
    if any(len(key) < _SHORTEST_KEY for key in env.secret_keys):
        yield f"A key in SAYSO_SECRET_KEY is under {_SHORTEST_KEY} characters. {_MAKE_A_KEY}"
    if not (env.slack_client_id and env.slack_client_secret):
        yield (
            "`auth` needs SLACK_CLIENT_ID and SLACK_CLIENT_SECRET, for Sign in with Slack. "
            "They are on the Slack app's Basic Information page."
        )


def flaw_in_public_url(settings: Settings) -> str | None:
    if settings.sign_ins and not (settings.public_url or "").startswith("https://"):
        return (
            "Slack sends a browser back only to an https:// address, so nobody can connect. "
            "Set `public_url` to one at which people's browsers reach Sayso."
        )
    return None
