"""A tool that does not describe itself, with the kinds of value that the sample's tools lack."""

from pydantic import BaseModel

from sayso import tool


class Sitting(BaseModel):
    day: str
    seats: int


@tool(risk="write")
def plan_tasting(host: str, teas: list[str], sittings: list[Sitting], is_public: bool) -> str:
    """Put a tea tasting in the shop's calendar."""
    return "The tasting is in the calendar."
