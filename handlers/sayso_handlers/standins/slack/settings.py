"""The app's identity, and the switches that may be flipped while the server runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

# As in Sayso's manifest, which nothing here may import. A test holds the two together.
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
DEFAULT_EVENTS = (
    "agent_session_stopped",
    "app_home_opened",
    "app_mention",
    "channel_id_changed",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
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
    client_id: str = "1000.2000"
    client_secret: str = "made-up-client-secret"

    scopes: set[str] = field(default_factory=lambda: set(DEFAULT_SCOPES))
    # Sign in with Slack needs both.
    user_scopes: set[str] = field(default_factory=set)
    redirect_urls: Sequence[str] = ()
    subscriptions: set[str] = field(default_factory=lambda: set(DEFAULT_EVENTS))
    commands: set[str] = field(default_factory=lambda: {"/sayso"})
    # Whether the app declares the agent feature. It can then set a status, but guests cannot
    # open its Home, its DM or its commands. What they say in a channel still reaches it.
    is_agent: bool = True
    # What the workspace's plan includes.
    agent_sessions: bool = True
    user_groups: bool = True
    # What every use of the bot token gets, such as "token_revoked" or "token_expired".
    token_error: str | None = None
    # How far Slack's clock is ahead of this machine's, in seconds.
    clock_offset: float = 0
    rate_limits: bool = True
    # The most items in one page, whatever limit the client asks for.
    page_size: int = 999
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
    pong_delay: float = 0
    # False is the switch in the app's settings: sockets open as ever, but get no events.
    socket_mode: bool = True
    # When set, each new socket is greeted, given this reason, and closed.
    hang_up_with: str | None = None
