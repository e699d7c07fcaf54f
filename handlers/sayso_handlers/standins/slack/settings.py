"""The app's identity, and the switches that may be flipped while the server runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

DEFAULT_SCOPES = (
    "app_mentions:read",
    "assistant:write",
    "channels:history",
    "channels:read",
    "chat:write",
    "commands",
    "files:read",
    "files:write",
    "groups:history",
    "groups:read",
    "im:history",
    "im:read",
    "im:write",
    "mpim:history",
    "mpim:read",
    "reactions:write",
    "usergroups:read",
    "users:read",
    "users:read.email",
)


@dataclass(kw_only=True, eq=False)
class AppSettings:
    team_id: str = "T0LOCAL"
    app_id: str = "A0SAYSO"
    bot_id: str = "B0SAYSO"
    bot_user_id: str = "U0SAYSO"
    bot_name: str = "sayso"
    bot_token: str = "xoxb-made-up-bot-token"
    app_token: str = "xapp-made-up-app-token"
    signing_secret: str = "made-up-signing-secret"

    scopes: set[str] = field(default_factory=lambda: set(DEFAULT_SCOPES))
    commands: set[str] = field(default_factory=lambda: {"/sayso"})
    agent_sessions: bool = True
    rate_limits: bool = True
    # The most items in one page, whatever limit the client asks for.
    page_size: int = 200
    # A file that the bot shares shows up this long after Slack has said yes.
    share_delay: float = 0.1

    # When set, events and clicks go here as signed HTTP instead of over Socket Mode.
    request_url: str | None = None
    ack_timeout: float = 3
    trigger_lifetime: float = 3
    response_url_lifetime: float = 30 * 60
    retry_delays: Sequence[float] = (0, 60, 300)
    # False imitates a dead link: sockets stay open, but nothing passes either way.
    answer_pings: bool = True
