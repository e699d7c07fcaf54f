"""What every contestant is given. Each takes the model's URL and key as its first arguments."""

import asyncio
import sqlite3
import sys
import time

MODEL = "claude-sonnet-5-6"
INSTRUCTIONS = "Finish the team's operations requests safely."
REQUEST = "Check on the api service, then deploy version 2.1."


async def service_status(service: str) -> str:
    """Show how a service is doing."""
    return f"{service} is healthy. " + "All checks pass. " * 59


async def deploy(service: str, version: str) -> str:
    """Roll a service out to production."""
    return f"Deployed {service} {version} at {time.monotonic():.6f}"


def durable_store():
    """As durable as Sayso's: a commit is on the disk when it returns."""
    database = sqlite3.connect("store.db")
    database.execute("PRAGMA journal_mode=WAL")
    database.execute("PRAGMA synchronous=FULL")
    database.execute("CREATE TABLE steps (thread TEXT, body TEXT)")
    database.execute("CREATE INDEX of_thread ON steps (thread)")
    return database


async def take_orders(round_trip):
    """Each line of input is a number of round trips to make, one after the other."""
    made = 0
    print("ready", flush=True)
    while order := await asyncio.to_thread(sys.stdin.readline):
        for _ in range(int(order)):
            answer = await round_trip(f"thread-{(made := made + 1)}")
            assert "Deployed api 2.1" in answer, answer
        print("ready", flush=True)
