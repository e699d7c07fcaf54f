"""Taking in what was written in a thread before the bot was asked into it."""

from collections.abc import Callable, Sequence
from functools import partial

from sayso.agent.services import Services
from sayso.domain.inputs import Backfill, Message
from sayso.store.tables import InboxItem, InboxState
from sayso.store.thread import ThreadState

_MAX_HISTORY_CHARACTERS = 400_000


async def read_history(
    services: Services, channel: str, joined: Backfill
) -> Callable[[ThreadState, InboxItem], None]:
    """Look the thread up, and return what takes it in. Raises LookupFailed."""
    return partial(_backfill, joined, await services.directory.history(channel, joined.root))


def _backfill(
    joined: Backfill, history: Sequence[Message], thread: ThreadState, row: InboxItem
) -> None:
    earlier = [message for message in history if float(message.ts) < float(joined.joined_ts)]
    # Replies that are already in the inbox come next, and must find everyone counted.
    speakers = [message.user for message in earlier if message.app is None]
    thread.row.people = list(dict.fromkeys([*thread.row.people, *speakers]))
    room, kept = _MAX_HISTORY_CHARACTERS, []
    for message in [*earlier[:1], *reversed(earlier[1:])]:  # The root, then the latest.
        if (room := room - len(message.text)) >= 0:
            kept.append(message.model_copy(update={"is_past": True}))
    for message in [*kept, *history[len(earlier) :]]:
        thread.inbox.receive(message.key, message)
    if left_out := len(earlier) - len(kept):
        row.state, row.line = InboxState.OVERHEARD, f"[{left_out} older messages are left out.]"


def without_history(thread: ThreadState, row: InboxItem) -> None:
    thread.row.people = [*thread.row.people, "unknown"]  # So nobody counts as alone with the bot.
    row.state = InboxState.OVERHEARD
    row.line = "[The earlier messages of this thread could not be read.]"
