"""A channel's knowledge, as the model is told of it and as its tools reach it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sayso.agent.approval.call_terms import signatures
from sayso.domain.transitions import WaitState
from sayso.settings import Limits
from sayso.store import knowledge
from sayso.store.lanes.leases import Lease
from sayso.store.tables import Call, Fact
from sayso.store.thread import ThreadState
from sayso_tools.contract import ToolError

_RECALLED = 20


def news_of_knowledge(thread: ThreadState, limits: Limits) -> str:
    """All of it at first, and then each change. It is appended, so the prefix holds."""
    seen = thread.row.knowledge
    changed = knowledge.changed_since(thread.tx, thread.channel, seen or 0)
    thread.row.knowledge = changed[-1].revision if changed else seen or 0
    lines, room = [], limits.knowledge_characters
    latest_first = [fact for fact in reversed(changed) if fact.text or seen]
    for fact in latest_first:
        line = _line(fact) if fact.text else f"> {fact.name} is forgotten. Do not rely on it."
        if not fact.text or (room := room - len(line)) >= 0:
            lines.append(line)
    more = len(latest_first) - len(lines)
    if seen is None and thread.row.summary and any(not fact.text for fact in changed):
        lines.insert(0, "[Any knowledge in the notes that is not listed here is forgotten.]")
    if not lines and not latest_first:
        return ""
    label = "Changes to this channel's knowledge" if seen else "This channel's knowledge"
    rest = [f"[{more} more facts are left out. `recall` searches them.]"] if more else []
    return "\n".join([f"[{label}, endorsed by its people:]", *reversed(lines), *rest])


def _line(fact: Fact) -> str:
    endorsed = f"{', '.join(fact.endorsed_by)}, {fact.endorsed_at:%Y-%m-%d}"
    return f"> {fact.name} ({endorsed}): {fact.text}"


@dataclass(frozen=True)
class KnowledgeHost:
    lease: Lease
    limits: Limits
    call_id: str

    async def check_room(self) -> None:
        await self.lease.transact(self._check_room)

    async def add(self, text: str) -> str:
        def add(thread: ThreadState) -> str:
            if (fact := thread.tx.get(Fact, self.call_id)) is None:
                self._check_room(thread)
                by = self._endorsers(thread)
                fact = knowledge.write(thread.tx, thread.channel, self.call_id, text, by)
            return fact.name

        return await self.lease.transact(add)

    async def describe(self, name: str) -> str:
        return _line(await self.lease.transact(_find, name)).removeprefix("> ")

    async def remove(self, name: str) -> None:
        def remove(thread: ThreadState) -> None:
            fact, by = _find(thread, name), self._endorsers(thread)
            knowledge.write(thread.tx, thread.channel, fact.id, "", by)

        await self.lease.transact(remove)

    async def search(self, words: str) -> list[str]:
        wanted = set(re.findall(r"\w+", words.casefold()))

        def score(fact: Fact) -> int:
            return sum(word in fact.text.casefold() for word in wanted) if wanted else 1

        known = await self.lease.transact(_facts)
        return [*map(_line, sorted(filter(score, known), key=score, reverse=True)[:_RECALLED])]

    def _check_room(self, thread: ThreadState) -> None:
        if len(_facts(thread)) >= (limit := self.limits.facts_per_channel):
            raise ToolError(f"This channel has its {limit} facts. One has to be forgotten first.")

    def _endorsers(self, thread: ThreadState) -> list[str]:
        card = thread.card_of(thread.get(Call, self.call_id))
        if card is None or card.state is not WaitState.APPROVED:
            raise ToolError("Nobody has endorsed this.")
        return [signature.user for signature in signatures(thread, card)]


def _facts(thread: ThreadState) -> Sequence[Fact]:
    return knowledge.facts(thread.tx, thread.channel)


def _find(thread: ThreadState, name: str) -> Fact:
    for fact in _facts(thread):
        if fact.name == name.strip():
            return fact
    raise ToolError("This channel has no fact with that id. `recall` gives their ids.")
