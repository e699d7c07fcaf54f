"""How App Home looks."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from sayso.domain.endings import ENDINGS
from sayso.domain.transitions import StopReason, UndoState
from sayso.facade.admin import GRANTS_PER_PAGE, GrantLine, OpenCard, Overview, RunLine
from sayso_handlers.slack.home import wording
from sayso_handlers.slack.home.connections import connection_rows
from sayso_handlers.slack.home.pieces import (
    DIVIDER,
    header,
    pager,
    paused,
    row,
    warning,
)
from sayso_handlers.slack.views import buttons, cards
from sayso_handlers.slack.views.blocks import (
    Block,
    action,
    actions,
    button,
    context,
    inert,
    link,
    mention,
    place,
    section,
    when,
)
from sayso_tools.support.words import in_words

if TYPE_CHECKING:
    from sayso.facade.connections import ConnectionLine

_MOST_BLOCKS = 100
# What the cards may take of a view's 100 blocks and 250 kB.
_CARD_BLOCKS = 45
_CARD_BYTES = 120_000


def home(
    overview: Overview,
    connections: Sequence["ConnectionLine"],
    *,
    is_admin: bool,
    is_whole: bool,
    problem: str,
) -> Block:
    """Unless it `is_whole`, cards that wait for a group may be missing."""
    blocks = [
        *warning(problem),
        *([section(paused(overview.pause))] if overview.pause else []),
        header("Waiting for you"),
        *_cards(overview, is_whole),
        *_effects(overview),
    ]
    rest = [
        *_lasting(),
        *(_administration() if is_admin else []),
        header("Your requests"),
        *([section(_run(run)) for run in overview.runs] or [context("None yet.")]),
        header("Everyone's standing approvals" if is_admin else "Your standing approvals"),
        *(list(map(_grant, overview.grants.lines)) or [context("None.")]),
        *pager("home:grants", overview.grants.page, GRANTS_PER_PAGE, overview.grants.total),
        header("About Sayso"),
        section(wording.HELP),
        actions([button("See my tools", "my_tools")]) | {"block_id": "about"},
    ]
    blocks += connection_rows(connections, _MOST_BLOCKS - len(blocks) - len(rest)) + rest
    return {"type": "home", "blocks": blocks, "private_metadata": str(overview.grants.page)}


def _cards(overview: Overview, is_whole: bool) -> Iterator[Block]:
    shown: list[Block] = []
    for card in overview.cards:
        drawn = _in_full(card)
        if not drawn or not _fits(shown + drawn):
            drawn = [_pointer(card)]
        shown += drawn
    yield from shown
    if not is_whole:
        yield context(
            "I couldn't check your groups, so cards may be missing here. Look again soon."
        )
    elif more := overview.cards_total - len(overview.cards):
        yield context(f"And {more} more, which show here as you decide these.")
    elif not shown:
        yield context("Nothing needs your decision.")


def _fits(blocks: list[Block]) -> bool:
    return len(blocks) <= _CARD_BLOCKS and len(json.dumps(blocks)) <= _CARD_BYTES


def _in_full(card: OpenCard) -> list[Block] | None:
    """Nobody is offered a decision on part of a card."""
    notice = card.notice
    page, *more = cards.approval(notice)
    has_table = any(block["type"] == "table" for block in page.blocks)  # Slack would refuse Home.
    if more or notice.rows or has_table:
        return None
    body = [
        {key: value for key, value in block.items() if key != "block_id"}
        for block in page.blocks
        if block["type"] != "actions"
    ]
    decide = actions(buttons.decision(notice.wait_id, notice.revision))
    where = context(f"In {place(notice.channel)} · {_whereabouts(card)}")
    return [*body, decide | {"block_id": f"card:{notice.wait_id}"}, where, DIVIDER]


def _pointer(card: OpenCard) -> Block:
    notice = card.notice
    asker = mention(notice.requester) or "a schedule or an app"
    return section(
        f"{action(notice.line)}, for {asker} in {place(notice.channel)}\n"
        f"There is no room to show all of it here. To decide, {_whereabouts(card)}."
    )


def _whereabouts(card: OpenCard) -> str:
    if card.is_in_their_dm:
        return "see the copy in your DM with me"
    return link(card.notice.channel, card.thread_ts, "open the thread")


def _effects(overview: Overview) -> Iterator[Block]:
    if overview.effects:
        yield header("In effect for a time")
    for each in overview.effects:
        whose = f"For {mention(each.starter)} in" if each.starter else "In"
        text, key = f"{action(each.line)}\n{whose} {place(each.channel)}", f"undo:{each.call_id}"
        if each.state is UndoState.OVERDUE:
            text = f":rotating_light: {text}\nIt should have been {when(each.due_at, 'undone')}."
            yield row(key, text, button("I have undone it", "undone", each.call_id))
        else:
            yield row(key, f"{text}\n{when(each.due_at, 'Ends')}", buttons.undo(each.call_id))
    if more := overview.effects_total - len(overview.effects):
        yield context(f"And {more:,} more, which end later.")


def _lasting() -> list[Block]:
    """Each opens a modal, since its list may be longer than Home has room for."""
    doors = [button(name, f"{name.lower()}:open") for name in ("Schedules", "Memory", "Usage")]
    return [header("Schedules, memory and usage"), actions(doors) | {"block_id": "lasting"}]


def _administration() -> list[Block]:
    configure = actions([button("Configure a channel", "admin:open")]) | {"block_id": "admin"}
    return [header("Administration"), section(wording.ADMIN_HELP), configure]


def _run(run: RunLine) -> str:
    state = ENDINGS[StopReason(run.stop_reason)] if run.stop_reason else run.status.capitalize()
    return (
        f"*{state}* · {inert(run.request or '(no text)', 100)}\n"
        f"In {place(run.channel)} · {when(run.started_at)} · "
        + link(run.channel, run.thread_ts, "open the thread")
    )


def _grant(grant: GrantLine) -> Block:
    extent = f"until {when(grant.expires_at)}" if grant.expires_at else "in one thread"
    what = action(in_words(grant.tool))
    text = f"{what} for {mention(grant.holder)} in {place(grant.channel)}, {extent}"
    return row(f"grant:{grant.id}", text, button("Revoke", "home:revoke", grant.id))
