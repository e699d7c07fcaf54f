"""What the Slack app is granted and told. The manifest, start-up and the doctor all read this."""

import json
from typing import Any
from urllib.parse import quote, urlsplit

EVENTS_PATH = "/slack/events"
SIGN_IN_PATH = "/slack/signed-in"
SIGN_IN_SCOPE = "openid"

CORE_SCOPES = {
    "app_mentions:read": "mentions",
    "channels:history": "replies in public channels",
    "channels:read": "finding public channels",
    "chat:write": "posting",
    "groups:history": "replies in private channels",
    "groups:read": "finding private channels",
    "im:history": "DMs",
    "mpim:history": "replies in group DMs",
    "reactions:write": "acknowledging messages",
    "users:read": "telling members from guests",
}
"""Every config needs these. Each maps to what it is for."""

SCOPES = CORE_SCOPES | {
    "assistant:write": "Slack's agent view",
    "commands": "/sayso",
    "files:read": "reading uploads",
    "files:write": "sharing files",
    "im:read": "looking up DMs",
    "im:write": "messaging approvers",
    "mpim:read": "who is in a group DM",
    "usergroups:read": "user groups in the config",
    "users:read.email": "emails in the config",
}

EVENTS = (
    "agent_session_stopped",
    "app_home_opened",
    "app_mention",
    "channel_id_changed",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
)

AGENT_SCOPE = "assistant:write"
"""Slack grants it with the agent feature, and keeps guests from an app that has that."""

_AGENT_EVENT = "agent_session_stopped"
_DESCRIPTION = "Works on your team's requests, and asks before it acts."


def build_manifest(
    url: str | None = None, *, agent: bool = True, sign_in: str | None = None
) -> dict[str, Any]:
    """For Socket Mode, or for signed requests to `url`. Guests need it without `agent`.

    `sign_in` is where Sign in with Slack sends a browser back to.
    """
    scopes = [scope for scope in sorted(SCOPES) if agent or scope != AGENT_SCOPE]
    events = [event for event in EVENTS if agent or event != _AGENT_EVENT]
    oauth: dict[str, Any] = {"scopes": {"bot": scopes}}
    if sign_in:
        oauth = {"redirect_urls": [sign_in], "scopes": {"bot": scopes, "user": [SIGN_IN_SCOPE]}}
    endpoint = {"request_url": url} if url else {}
    command = {"command": "/sayso", "description": "Talk to Sayso", "should_escape": True}
    command["usage_hint"] = "help | status | tools | schedules | usage"
    return {
        "display_information": {"name": "Sayso", "description": _DESCRIPTION},
        "features": {
            "bot_user": {"display_name": "sayso", "always_online": True},
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            **({"agent_view": {"agent_description": _DESCRIPTION}} if agent else {}),
            "slash_commands": [command | ({"url": url} if url else {})],
        },
        "oauth_config": oauth,
        "settings": {
            "event_subscriptions": {"bot_events": events, **endpoint},
            "interactivity": {"is_enabled": True, **endpoint},
            "socket_mode_enabled": not url,
            "org_deploy_enabled": False,
            "token_rotation_enabled": False,
        },
    }


def request_url(address: str, path: str = EVENTS_PATH) -> str:
    """A path below Sayso's public address. Raises ValueError if Slack would not take it."""
    address = address.strip()
    parts = urlsplit(address if "://" in address else f"https://{address}")
    if parts.scheme != "https" or not parts.hostname or " " in address:
        raise ValueError("Slack needs a public https:// address, such as https://sayso.example.com")
    path = parts.path.rstrip("/").removesuffix(path) + path
    return parts._replace(path=path, fragment="").geturl()


def create_app_link() -> str:
    """Slack's create-app page, with the Socket Mode manifest filled in."""
    manifest = json.dumps(build_manifest(), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(manifest, safe='')}"
