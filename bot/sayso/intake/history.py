"""Taking in what was written in a thread before the bot was asked into it.

A thread may have thousands of messages. So only those that may ask for something become inputs. The
rest are put into words before the transaction, and stored in bulk.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby, takewhile

from sayso.agent.definition.prompt import quote
from sayso.agent.services import Services
from sayso.agent.turn.uploads import MAX_FILES
from sayso.domain.directory import Directory, LookupFailed, Person, ThreadHistory
from sayso.domain.inputs import Backfill, Message
from sayso.store.overheard import Overheard, inbox_keys, store_stretch
from sayso.store.tables import InboxItem, InboxState
from sayso.store.thread import ThreadState

_MAX_CHARACTERS = 400_000
_LABEL_CHARACTERS = 70
_MAX_AUTHORS = 30  # Other threads need the same rate limit, to tell who is asking.
_MAX_REPLIES = 100
_RETRIED_FOR = 15 * 60  # Longer than Slack goes on retrying an event.


async def read_history(
    services: Services, channel: str, joined: Backfill
) -> Callable[[ThreadState, InboxItem], None]:
    """Look the thread up, and return what takes it in. Raises LookupFailed."""
    directory = services.directory
    history = await directory.history(channel, joined.root)
    requests = _earlier_requests(history, float(joined.joined_ts))
    inputs, context = _sort_out(history, float(joined.joined_ts), requests)
    kept = _within_room(context)
    people = await _authors(directory, kept)
    texts = await directory.readable_all([message.text for message in kept])
    with_files = [message.ts for message in kept if message.files]
    read, awaited = set(with_files[-MAX_FILES:]), {message.ts for message in requests}

    def overheard(message: Message, text: str) -> Overheard:
        # An old request is only context, unless its event comes after all.
        key = f"past:{message.key}" if message.ts in awaited else message.key
        line = _line(message, text, people, history.bot)
        return Overheard(key, message, line, has_files=message.ts in read)

    notes = []
    if left_out := len(context) - len(kept):
        notes.append(f"[{left_out} older messages are left out.]")
    if unread := len(with_files) - len(read):
        notes.append(f"[The files of {unread} older messages were not read.]")
    return _ReadHistory(
        history.messages,
        inputs,
        await asyncio.to_thread(
            lambda: {m.ts: overheard(m, t) for m, t in zip(kept, texts, strict=True)}
        ),
        [*dict.fromkeys(message.user for message in context if message.app is None)],
        notes,
    ).take_in


def without_history(thread: ThreadState, row: InboxItem) -> None:
    thread.row.people = [*thread.row.people, "unknown"]  # So nobody counts as alone with the bot.
    row.state = InboxState.OVERHEARD
    row.line = "[The earlier messages of this thread could not be read.]"


@dataclass(frozen=True)
class _ReadHistory:
    messages: Sequence[Message]
    inputs: Sequence[Message]
    context: Mapping[str, Overheard]
    """By ts."""
    speakers: Sequence[str]
    notes: Sequence[str]

    def take_in(self, thread: ThreadState, row: InboxItem) -> None:
        # Replies that are already in the inbox come next, and must find everyone counted.
        thread.row.people = list(dict.fromkeys([*thread.row.people, *self.speakers]))
        stored, edited_in = inbox_keys(thread), _made_requests_by_edits(thread)

        def news(message: Message) -> Overheard | None:
            each = None if message.key in stored else self.context.get(message.ts)
            if each and message.ts in edited_in:
                return replace(each, key=message.key, line="", has_files=False)
            return each

        for is_news, stretch in groupby(map(news, self.messages), key=bool):
            if is_news:
                store_stretch(thread, [*filter(None, stretch)])
        for message in self.inputs:
            thread.inbox.receive(message.key, message)
        if self.notes:
            row.state, row.line = InboxState.OVERHEARD, "\n".join(self.notes)


def _made_requests_by_edits(thread: ThreadState) -> set[str]:
    """The ts of each. They are in the inbox already, under the time of the edit."""
    inputs = (item.input for item in thread.inbox.items(InboxState.UNREAD, InboxState.HEARD))
    return {each.shown_ts for each in inputs if isinstance(each, Message) and not each.change}


def _earlier_requests(history: ThreadHistory, joined: float) -> list[Message]:
    """Those that no stop has followed."""
    requests: list[Message] = []
    for message in takewhile(lambda message: float(message.ts) < joined, history.messages):
        if message.command == "stop":
            requests = []
        elif message.is_addressed:
            requests.append(message)
    return requests


def _sort_out(
    history: ThreadHistory, joined: float, requests: Sequence[Message]
) -> tuple[list[Message], list[Message]]:
    """The inputs, which begin with the first request whose event may be late, and the context."""
    posts = (float(message.ts) for message in history.messages if message.user == history.bot)
    settled = max([joined - _RETRIED_FOR, *(ts for ts in posts if ts < joined)])
    # An edit may have added the mention, and then it is the edit's event that makes the request.
    unedited = (float(message.ts) for message in requests if not message.edited_ts)
    start = next((ts for ts in unedited if ts > settled), joined)
    inputs: list[Message] = []
    context: list[Message] = []
    for message in history.messages:
        is_edited_request = message.edited_ts and message.is_addressed
        if float(message.ts) < (joined if is_edited_request else start):
            context.append(message)
        elif message.user != history.bot:
            is_input = len(inputs) < _MAX_REPLIES or message.is_addressed or message.command
            (inputs if is_input else context).append(message)
    return inputs, context


def _within_room(messages: Sequence[Message]) -> list[Message]:
    """The first, and the latest that fit."""
    room, kept = _MAX_CHARACTERS, []
    for message in [*messages[:1], *reversed(messages[1:])]:
        if (room := room - len(message.text) - _LABEL_CHARACTERS) >= 0:
            kept.append(message)
    return sorted(kept, key=lambda message: float(message.ts))


async def _authors(directory: Directory, messages: Sequence[Message]) -> dict[str, Person]:
    """Of the first message and the latest. The rest are shown by id."""
    ordered = [*messages[:1], *reversed(messages)]
    users = dict.fromkeys(message.user for message in ordered if message.app is None)
    people = {user: person for user in users if (person := directory.person_to_hand(user))}

    async def learn(user: str) -> None:
        with suppress(LookupFailed):
            people[user] = await directory.person(user)

    await asyncio.gather(*map(learn, [user for user in users if user not in people][:_MAX_AUTHORS]))
    return people


def _line(message: Message, text: str, people: Mapping[str, Person], bot: str) -> str:
    if message.app is None:
        author, manner = people.get(message.user) or Person(message.user, "someone"), "overheard"
    else:
        author = Person(message.user, message.app)
        manner = "overheard, a post of your own" if message.user == bot else "overheard from an app"
    return quote(author, manner, datetime.fromtimestamp(float(message.ts), UTC), text)
