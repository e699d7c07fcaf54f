"""Whether Slack's events will reach this Sayso, and no other."""

import aiohttp

from sayso.facade.conversations import StoreError, open_front_door
from sayso.settings import ConfigError, Settings
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.slack_link import PATIENCE
from sayso_handlers.slack.client.api import SlackApi, SlackFailure
from sayso_handlers.slack.client.installation import (
    NO_TRANSPORT,
    SocketModeOff,
    advice_on_sharing,
    socket_address,
)

_GREETING_SECONDS = 10


async def check_transport(api: SlackApi, settings: Settings) -> Finding:
    if not (token := settings.env.slack_app_token):
        if not settings.env.slack_signing_secret:
            return Finding("fail", "transport", NO_TRANSPORT)
        return Finding("ok", "transport", "HTTP. Only a request from Slack can prove the secret")
    try:
        links = await other_links(api, await socket_address(api, token, PATIENCE))
    except (ConfigError, SocketModeOff) as error:
        return Finding("fail", "transport", str(error))
    except SlackFailure as failure:
        problem = f"Cannot reach Slack ({failure.code}) to try SLACK_APP_TOKEN. Check the network."
        return Finding("fail", "transport", problem)
    if links and not settings.env.database_file:
        count = f"Links open: {links}. More than your replicas means that another Sayso gets events"
        return Finding("ok", "transport", f"Socket Mode. {count}")
    if links and (others := links - await is_served(settings)):
        return Finding("warn", "transport", advice_on_sharing(others))
    return Finding("ok", "transport", "Socket Mode")


async def other_links(api: SlackApi, address: str) -> int:
    """Only a link's greeting tells. This one acknowledges nothing, and closes at once."""
    try:
        async with api.session.ws_connect(address, proxy=api.client.proxy) as socket:
            hello = await socket.receive_json(timeout=_GREETING_SECONDS)
    except (aiohttp.ClientError, TimeoutError, TypeError, ValueError) as error:
        raise SlackFailure(type(error).__name__) from None
    if hello.get("type") != "hello":
        raise ConfigError(f"Slack refused a Socket Mode link ({hello.get('reason')}).")
    return int(hello.get("num_connections", 1)) - 1


async def is_served(settings: Settings) -> bool:
    try:
        async with open_front_door(settings, serving=True):
            return False
    except StoreError:
        return True
