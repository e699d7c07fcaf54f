"""`sayso run`: check everything, wire the parts together, and serve until told to stop."""

import asyncio
import signal
from collections.abc import Coroutine, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import aiohttp
import structlog

from sayso.agent.definition.definition import Definition
from sayso.domain.directory import Directory
from sayso.facade.audit import Audit
from sayso.facade.callbacks import Callbacks
from sayso.facade.conversations import FrontDoor, open_front_door
from sayso.facade.moves import ChannelMoves
from sayso.model.client import Model
from sayso.redaction import Redactor
from sayso.runtime.app import Agent
from sayso.runtime.mcp_servers import running_servers
from sayso.runtime.reloader import Reloader
from sayso.settings import ConfigError, Settings
from sayso.settings.sign_in_needs import flaw_in_public_url, missing_for_sign_in
from sayso_handlers.doctor.conditions import flaws_in_conditions
from sayso_handlers.hangups import Hangups
from sayso_handlers.http import server
from sayso_handlers.http.callbacks import callback_route
from sayso_handlers.http.metrics import metrics_route
from sayso_handlers.slack.client.installation import check_tokens, identify
from sayso_handlers.slack.client.names import resolve_names
from sayso_handlers.slack.home import Home
from sayso_handlers.slack.inbound.catch_up import CatchUp
from sayso_handlers.slack.inbound.following import FollowingApi, FollowingDirectory
from sayso_handlers.slack.inbound.listeners import Listeners
from sayso_handlers.slack.inbound.socket_mode import SocketSupervisor
from sayso_handlers.slack.outbound.addresses import Addresses
from sayso_handlers.slack.outbound.delivery import Courier
from sayso_handlers.slack.outbound.response_urls import ResponseUrls
from sayso_tools.contract import Tool
from sayso_tools.python.loader import LoadedTools
from sayso_tools.support.threads import Unpooled

if TYPE_CHECKING:
    from sayso.facade.connections import ConnectionDesk

log = structlog.get_logger()

_SLACK_TIMEOUT = aiohttp.ClientTimeout(total=15)


async def serve(
    settings: Settings,
    sources: LoadedTools,
    tools: Mapping[str, Tool],
    address: server.Address,
    metrics_address: server.Address | None,
    hangups: Hangups,
) -> None:
    env, redactor = settings.env, Redactor(settings.secret_values)
    token = check_tokens(settings)
    if missing := "\n".join(missing_for_sign_in(settings)):
        raise ConfigError(missing)
    # An HTTP tool whose host will not resolve must not use up the threads that resolve Slack's.
    asyncio.get_running_loop().set_default_executor(Unpooled())
    async with AsyncExitStack() as stack:
        model = Model(settings, redactor)
        stack.push_async_callback(model.close)
        door = await stack.enter_async_context(open_front_door(settings, serving=True))
        session = await stack.enter_async_context(aiohttp.ClientSession(timeout=_SLACK_TIMEOUT))
        await (moves := ChannelMoves(door)).read()
        api = FollowingApi(session, token, env.slack_api_url, moves)
        me = await identify(api, settings)

        async def resolve(written: Settings) -> Settings:
            resolved = await resolve_names(api, written)
            await model.check(written.agent.model)
            return resolved.model_copy(update={"new_ids": moves.new_ids})

        async def check_and_resolve(written: Settings) -> Settings:
            await identify(api, written)
            return await resolve(written)

        directory, addresses = FollowingDirectory(api, me, redactor), Addresses(api)
        definition = Definition(await resolve(settings), tools)
        connections = None
        if settings.sign_ins:
            connections = await _open_connections(definition, door, directory)
            equipped = connections.lender.equipped
            sources = replace(sources, tools=[*map(equipped, sources.tools)])
            definition.update({name: equipped(tool) for name, tool in tools.items()}, {})
        servers = running_servers(definition, door, connections, logged=True)
        served = await stack.enter_async_context(servers)
        urls = ResponseUrls(api)
        courier = Courier(api, me, addresses, urls)
        agent = Agent(definition, door, model, directory, courier.deliver)
        catch_up = CatchUp(door, directory, agent.note_gap)
        home = Home(api, definition, door, directory, connections)
        app = Listeners(door, api, me, addresses, urls, definition, directory, moves).app(home)
        news = home.replicas.has_news
        reloader = Reloader(
            definition, door, agent, news, sources, served, check_and_resolve, flaws_in_conditions
        )
        services = [agent.run, reloader.run, catch_up.run, Audit(door).run, api.watch_token]
        services.append(partial(api.limits.share, door))
        socket, routes = None, []
        if env.slack_app_token:
            socket = SocketSupervisor(app, api, session, env.slack_app_token, catch_up.request)
            await socket.check_token()
            services.append(socket.run)
        else:
            routes.append(server.slack_route(app, env.slack_signing_secret or ""))
            catch_up.request()

        def is_ready() -> bool:
            return agent.is_ready and api.is_authorised and (socket is None or socket.is_connected)

        routes += [*server.health_routes(is_ready), callback_route(Callbacks(door, redactor))]
        if connections:
            from sayso_handlers.http.sign_in import SignInPages
            from sayso_handlers.slack.client.openid import SlackSignIn

            slack = SlackSignIn(api, me, env)
            routes += SignInPages(definition, connections, slack, home.refresh_soon).routes()
        if settings.clients:
            from sayso.facade.approvals import ApprovalDesk
            from sayso_handlers.http.approvals import ApprovalRoutes

            desk = ApprovalDesk(definition, door, agent.fact_finder)
            routes += ApprovalRoutes(desk).routes()
            services.append(desk.run)
        metrics = metrics_route(door, is_ready)
        if metrics_address:
            private = server.listening(
                [metrics], metrics_address, "--metrics-host or --metrics-port"
            )
            log.info("serving metrics", at=f"{await stack.enter_async_context(private)}/metrics")
        else:
            routes.append(metrics)
        url = await stack.enter_async_context(server.listening(routes, address, "--host or --port"))
        definition.listening_at = url
        transport = "socket" if env.slack_app_token else "http"
        await reloader.answer_roll()
        stack.enter_context(hangups.passed_to(reloader.request))
        log.info("listening", url=url, transport=transport)
        shutdown = _shut_down_on_signal(agent, settings.limits.drain)
        await _until_one_ends(shutdown, *(service() for service in services))


async def _open_connections(
    definition: Definition, door: FrontDoor, directory: Directory
) -> "ConnectionDesk":
    from sayso.facade.connections import ConnectionDesk

    if flaw := flaw_in_public_url(definition.settings):
        log.warning("signing in may not work", why=flaw)
    connections = ConnectionDesk(definition, door, directory)
    await connections.vault.rotate()
    return connections


async def _shut_down_on_signal(agent: Agent, grace: float) -> None:
    loop, asked = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows, where Ctrl-C cancels the main task.
            loop.add_signal_handler(number, asked.set)
    await asked.wait()
    asked.clear()
    log.info("shutting down; a second signal does so at once", grace_seconds=grace)
    await _until_one_ends(agent.drain(grace), asked.wait())


async def _until_one_ends(*work: Coroutine[Any, Any, object]) -> None:
    tasks = [asyncio.create_task(each) for each in work]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        ended.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
