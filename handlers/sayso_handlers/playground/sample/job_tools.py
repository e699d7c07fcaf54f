"""A job that ends later, and access that is taken back. No website or lock is really touched."""

import time
from typing import Literal

from sayso import Pending, ToolError, tool

PIPELINE_SECONDS = 15


def pipeline(state: float) -> str | None:
    return "The website is back on version 41." if time.time() >= state else None


@tool(risk="write", poll=pipeline, describe=lambda: "Roll back the website")
def roll_back() -> str:
    """Put the website's previous version back."""
    message = f"The pipeline takes about {PIPELINE_SECONDS} seconds."
    raise Pending(message, state=time.time() + PIPELINE_SECONDS, timeout="10m", poll_every="1s")


@tool(risk="read", describe=lambda: "Check the website")
def check_website() -> str:
    """Say whether customers can order."""
    return "Customers can order."


def revoke(place: str) -> None:
    if place == "safe":  # Left in to show an undo that is overdue.
        raise ToolError("The lock does not answer.")


@tool(
    risk="write",
    undo=revoke,
    undo_after=lambda lasts: lasts,
    undo_key=lambda place: place,
    describe=lambda place: f"Give access to the {place}",
)
def give_access(place: Literal["till", "stockroom", "safe"], lasts: str | None = None) -> str:
    """Let whoever asks into a place, for a time such as "2h" or else for good."""
    return f"You have access to the {place}."
