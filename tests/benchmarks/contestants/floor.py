"""The least that the work can cost: the SDK in a loop, and one sqlite3 commit for each step."""

import asyncio
import json
import sys

from anthropic import AsyncAnthropic
from workload import (
    INSTRUCTIONS,
    MODEL,
    REQUEST,
    deploy,
    durable_store,
    service_status,
    take_orders,
)

TOOLS = {"service_status": service_status, "deploy": deploy}
LISTED = [
    {
        "name": name,
        "description": tool.__doc__,
        "input_schema": {
            "type": "object",
            "properties": {
                each: {"type": "string"} for each in tool.__annotations__ if each != "return"
            },
        },
    }
    for name, tool in TOOLS.items()
]

client = AsyncAnthropic(base_url=sys.argv[1], api_key=sys.argv[2])
database = durable_store()


def append(thread, messages, role, content):
    messages.append({"role": role, "content": content})
    with database:
        database.execute("INSERT INTO steps VALUES (?, ?)", (thread, json.dumps(messages[-1])))


async def go_on(thread, messages, *, approved):
    """The answer, or None at a pause."""
    while True:
        if messages[-1]["role"] == "user":
            async with client.messages.stream(
                model=MODEL, max_tokens=32_000, system=INSTRUCTIONS, tools=LISTED, messages=messages
            ) as stream:
                reply = await stream.get_final_message()
            append(thread, messages, "assistant", [b.to_dict(mode="json") for b in reply.content])
        last = messages[-1]["content"][-1]
        if last["type"] == "text":
            return last["text"]
        if last["name"] == "deploy" and not approved:
            return None
        content = await TOOLS[last["name"]](**last["input"])
        result = {"type": "tool_result", "tool_use_id": last["id"], "content": content}
        append(thread, messages, "user", [result])


async def round_trip(thread):
    append(thread, messages := [], "user", REQUEST)
    assert await go_on(thread, messages, approved=False) is None
    stored = database.execute("SELECT body FROM steps WHERE thread = ? ORDER BY rowid", (thread,))
    return await go_on(thread, [json.loads(body) for (body,) in stored], approved=True)


asyncio.run(take_orders(round_trip))
