"""Pydantic AI: a deferred tool, and the messages stored at the pause and at the end."""

import asyncio
import sqlite3
import sys

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ModelMessagesTypeAdapter
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from workload import (
    INSTRUCTIONS,
    MODEL,
    REQUEST,
    deploy,
    durable_store,
    service_status,
    take_orders,
)

url, key, mode = sys.argv[1:]
capabilities = []
if mode == "recorded":  # Without this, a crash during the write leaves no sign that it began.
    from pydantic_ai_harness.step_persistence import SqliteStepStore, StepPersistence

    steps = sqlite3.connect("steps.db", check_same_thread=False, isolation_level=None)
    steps.execute("PRAGMA journal_mode=WAL")
    capabilities = [StepPersistence(store=SqliteStepStore(connection=steps))]
agent = Agent(
    AnthropicModel(MODEL, provider=AnthropicProvider(base_url=url, api_key=key)),
    instructions=INSTRUCTIONS,
    output_type=[str, DeferredToolRequests],
    capabilities=capabilities,
    model_settings={"max_tokens": 8_000},
)
agent.tool_plain(service_status)
agent.tool_plain(requires_approval=True)(deploy)
database = durable_store()


async def read_events(_, events):
    async for _ in events:
        pass


async def run(thread, *prompt, **options):
    handler = None if mode == "whole" else read_events
    result = await agent.run(*prompt, event_stream_handler=handler, **options)
    with database:
        database.execute("INSERT INTO steps VALUES (?, ?)", (thread, result.new_messages_json()))
    return result.output


async def round_trip(thread):
    (wanted,) = (await run(thread, REQUEST)).approvals
    (stored,) = database.execute("SELECT body FROM steps WHERE thread = ?", (thread,)).fetchone()
    return await run(
        thread,
        message_history=ModelMessagesTypeAdapter.validate_json(stored),
        deferred_tool_results=DeferredToolResults(approvals={wanted.tool_call_id: True}),
    )


asyncio.run(take_orders(round_trip))
