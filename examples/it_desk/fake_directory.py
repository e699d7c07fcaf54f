"""Stands for your own clients. No account or laptop is touched: it only prints."""

from secrets import token_urlsafe

MANAGERS = {"U0ANA": ["U0BEN"], "U0BEN": ["U0CY"]}  # By Slack id.


def add(person: str, system: str) -> None:
    print(f"directory: {person} is added to {system}", flush=True)


def remove(person: str, system: str) -> None:
    print(f"directory: {person} is removed from {system}", flush=True)


def new_password(person: str) -> str:
    print(f"directory: {person} has a new password", flush=True)
    return token_urlsafe(12)


def wipe(laptop: str) -> None:
    print(f"directory: {laptop} is to be wiped", flush=True)
