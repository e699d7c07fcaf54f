"""The part of App Home that lists a person's connections."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sayso_handlers.slack.home.pieces import confirmed, header, row
from sayso_handlers.slack.views import buttons
from sayso_handlers.slack.views.blocks import Block, button, context, inert, when
from sayso_tools.support.words import in_words

if TYPE_CHECKING:
    from sayso.facade.connections import ConnectionLine

DISCONNECT = "home:disconnect"
SHARED = f"{DISCONNECT}:shared"


def connection_rows(lines: Sequence["ConnectionLine"], room: int) -> list[Block]:
    """At most `room` blocks."""
    if not lines or room < 2:
        return []
    rows = [*map(_row, lines)]
    if len(rows) >= room:
        rows[room - 2 :] = [context(f"There is no room for {len(rows) - room + 2} more just now.")]
    return [header("Your connections"), *rows]


def not_revoked(name: str) -> str:
    return (
        f"I've disconnected {inert(in_words(name))} and deleted its tokens, but it didn't confirm "
        "that they have ended. To be sure, remove Sayso in that account's settings."
    )


def _row(line: "ConnectionLine") -> Block:
    key = f"connection:{line.name}:{line.is_shared}"
    title = f"*{inert(in_words(line.name))}*" + (" · for everyone" if line.is_shared else "")
    if line.since is None or line.is_awaited or line.has_lapsed:
        again = "A request needs it connected again" if line.is_awaited else "No longer connected"
        status = again if line.since else "Not connected"
        return row(key, f"{title}\n{status}", buttons.to_page("Connect", line.url, line.name))
    end = button("Disconnect", SHARED if line.is_shared else DISCONNECT, line.name)
    if line.is_shared:
        end = confirmed(end, "Nobody can use its tools until an admin connects it again.")
    return row(key, f"{title}\n{when(line.since, 'Connected')}", end)
