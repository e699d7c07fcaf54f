"""What the agent may ask of the chat service."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from sayso.inputs import Message


class LookupFailed(Exception):
    pass


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    timezone: str = "UTC"
    is_guest: bool = False
    """A guest, or someone from another organisation."""
    is_admin: bool = False
    is_active: bool = True


class Directory(Protocol):
    """Each method but `readable` raises LookupFailed when it cannot find out."""

    async def person(self, user: str) -> Person: ...

    async def groups_of(self, user: str, members: Collection[str]) -> set[str]:
        """The groups among `members` that the person is in at this moment."""

    async def history(self, channel: str, root: str) -> list[Message]:
        """Everything that others wrote in a thread, oldest first."""

    async def readable(self, text: str) -> str:
        """A message's text as a person would read it."""
