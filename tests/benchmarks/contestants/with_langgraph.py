"""LangGraph: `create_agent`, with its middleware for approvals and its SQLite checkpoints."""

import asyncio
import sys

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_anthropic import ChatAnthropic
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command
from workload import INSTRUCTIONS, MODEL, REQUEST, deploy, service_status, take_orders


async def main(url, key, mode):
    model = ChatAnthropic(
        model=MODEL, base_url=url, api_key=key, max_tokens=8_000, streaming=mode == "streamed"
    )
    async with AsyncSqliteSaver.from_conn_string("store.db") as saver:
        agent = create_agent(
            model,
            tools=[service_status, deploy],
            system_prompt=INSTRUCTIONS,
            middleware=[HumanInTheLoopMiddleware(interrupt_on={"deploy": True})],
            checkpointer=saver,
        )

        async def round_trip(thread):
            config = {"configurable": {"thread_id": thread}}
            paused = await agent.ainvoke({"messages": [("user", REQUEST)]}, config)
            assert paused["__interrupt__"]
            approval = Command(resume={"decisions": [{"type": "approve"}]})
            return (await agent.ainvoke(approval, config))["messages"][-1].text

        await take_orders(round_trip)


asyncio.run(main(*sys.argv[1:]))
