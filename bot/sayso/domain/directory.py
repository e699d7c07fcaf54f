"""What the agent may ask of the chat service."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from sayso.domain.ids import is_group
from sayso.domain.inputs import Message
from sayso_tools.host import ChannelMessage


class LookupFailed(Exception):
    pass


class CannotTellYet(LookupFailed):
    """It failed for a passing reason. That is neither a yes nor a no, so wait and ask again."""


class ChannelNotFound(LookupFailed):
    """There is no such channel, or it is private and the bot is not in it."""


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    timezone: str = "UTC"
    is_guest: bool = False
    """A guest, or someone from another organisation."""
    is_admin: bool = False
    is_active: bool = True
    is_bot: bool = False


@dataclass(frozen=True)
class ChatPlace:
    """A channel or DM, as far as it matters who can read it."""

    kind: Literal["public", "private", "group", "dm", "unknown"]
    name: str = ""
    is_shared: bool = False
    """With another organisation."""


@dataclass(frozen=True)
class ThreadHistory:
    messages: Sequence[Message] = ()
    """Oldest first."""
    bot: str = ""
    """The `user` of those that are the bot's own posts."""


class Directory(Protocol):
    """A look-up raises LookupFailed when it cannot tell, but for `look_around` and `readable`."""

    async def person(self, user: str, *, fresh: bool = False) -> Person:
        """Unless `fresh`, the answer may be five minutes old."""

    def person_to_hand(self, user: str) -> Person | None:
        """What `person` would give without asking, if anything. Any thread may call this."""

    async def look_around(self, channel: str) -> None:
        """Put a place to hand for a few minutes. It does not fail: the place may be unknown."""

    def place_to_hand(self, channel: str) -> ChatPlace | None:
        """Any thread may call this."""

    async def people_in(self, group: str, *, fresh: bool = False) -> Collection[str]:
        """Unless `fresh`, the answer may be a minute old."""

    async def members_of(self, channel: str, *, fresh: bool = False) -> Collection[str]:
        """As `people_in`. Its failure may be ChannelNotFound."""

    async def workspace_admins(self) -> Collection[str]: ...

    async def history(self, channel: str, root: str) -> ThreadHistory:
        """Everything that was written in a thread."""

    async def said_since(self, channel: str, roots: Collection[str], ts: str) -> list[Message]:
        """What others have written after `ts` in those threads, or in a DM at the top level."""

    async def recent(self, channel: str, limit: int, root: str | None) -> list[ChannelMessage]:
        """The latest messages at the top level, or under `root`, oldest first and readable."""

    async def download(self, file_id: str) -> bytes:
        """Its LookupFailed carries a sentence that is fit to show."""

    async def readable(self, text: str) -> str:
        """A message's text as a person would read it."""

    async def readable_all(self, texts: Sequence[str]) -> list[str]:
        """However many there are, it looks up only so many names, those of the last texts first."""


async def groups_of(
    directory: Directory, user: str, members: Collection[str], *, fresh: bool = False
) -> frozenset[str]:
    """The groups among `members` that the person is in."""
    groups = filter(is_group, set(members))
    return frozenset([g for g in groups if user in await directory.people_in(g, fresh=fresh)])


async def is_admin(
    directory: Directory, admins: Collection[str], user: str, *, fresh: bool = True
) -> bool:
    person = await directory.person(user, fresh=fresh)
    return person.is_active and (
        person.is_admin
        or user in admins
        or bool(await groups_of(directory, user, admins, fresh=fresh))
    )
