"""The people and groups of a scenario, in place of Slack's."""

import hashlib
from collections.abc import Collection, Sequence

from sayso.domain.directory import ChatPlace, LookupFailed, Person, ThreadHistory
from sayso.domain.ids import is_dm, is_group
from sayso.domain.inputs import Message
from sayso_handlers.evals.scenario import Scenario
from sayso_tools.host import ChannelMessage


def id_of(member: str) -> str:
    """An id stands. An email or an @group gets one that is made up."""
    if "@" not in member:
        return member
    kind = "S" if member.startswith("@") else "U"
    return f"{kind}0{hashlib.sha256(member.encode()).hexdigest()[:9].upper()}"


class ScenarioDirectory:
    """Everyone is a full member, and is in the channel. A group has whom the scenario lists."""

    def __init__(self, scenario: Scenario, configured: Collection[str]) -> None:
        self._groups = {
            id_of(group): [*map(id_of, people)] for group, people in scenario.groups.items()
        }
        named = [scenario.request.person, *configured, *scenario.groups]
        named += [move.person for move in scenario.then if move.person]
        named += [person for people in scenario.groups.values() for person in people]
        self._channel = scenario.request.channel or "general"
        self._file = scenario.request.file
        self._names = {id_of(member): member for member in named}

    def name(self, member: str) -> str:
        """As the config or the scenario writes it."""
        return self._names.get(member, member)

    async def person(self, user: str, *, fresh: bool = False) -> Person:
        return self.person_to_hand(user)

    def person_to_hand(self, user: str) -> Person:
        return Person(user, self.name(user))

    async def look_around(self, channel: str) -> None:
        pass

    def place_to_hand(self, channel: str) -> ChatPlace:
        return (
            ChatPlace("dm")
            if is_dm(channel)
            else ChatPlace("public", self._channel.removeprefix("#"))
        )

    async def people_in(self, group: str, *, fresh: bool = False) -> Collection[str]:
        return self._groups.get(group, ())

    async def members_of(self, channel: str, *, fresh: bool = False) -> Collection[str]:
        return [member for member in self._names if not is_group(member)]

    async def workspace_admins(self) -> Collection[str]:
        return []

    async def history(self, channel: str, root: str) -> ThreadHistory:
        return ThreadHistory()

    async def said_since(self, channel: str, roots: Collection[str], ts: str) -> list[Message]:
        raise LookupFailed("A scenario has no history.")

    async def recent(self, channel: str, limit: int, root: str | None) -> list[ChannelMessage]:
        return []

    async def download(self, file_id: str) -> bytes:
        assert self._file  # Only the request can have one.
        return self._file.read_bytes()

    async def readable(self, text: str) -> str:
        return text

    async def readable_all(self, texts: Sequence[str]) -> list[str]:
        return [*texts]
