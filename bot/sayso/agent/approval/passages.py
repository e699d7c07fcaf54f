"""What the model had read when it proposed a call, and who wrote each part.

All of it comes from the record. No text, whatever it claims, can change whose it is taken to be.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import filterfalse, groupby, pairwise

from sayso.agent.definition.definition import Definition
from sayso.agent.definition.loop_tools import READERS
from sayso.authority.origins import Passage, Trust, links_in, values_in
from sayso.domain.arguments import texts_in
from sayso.domain.inputs import Decision, Firing, Message
from sayso.store import readings
from sayso.store.engine.database import Transaction
from sayso.store.tables import Call, InboxItem, Revision, Wait
from sayso.store.tables.threads import NOTE
from sayso_tools.contract import Arguments


def passages_behind(tx: Transaction, definition: Definition, call: Call) -> list[Passage]:
    if call.undoes:  # Its values were chosen when that call was proposed.
        return passages_behind(tx, definition, tx.get_one(Call, call.undoes))
    if call.is_row:
        read = passages_behind(tx, definition, tx.get_one(Call, call.parent_id))
        return [*read, row_as_passage(tx.get_one(Revision, (call.id, 1)).arguments)]
    until = call.proposed_at or tx.now
    if definition.settings.client_of(call.tool):  # There is no telling what it had read.
        sent = values_in(tx.get_one(Revision, (call.id, 1)).arguments)
        return [*_edits(tx, call, until), Passage("\n".join(sent), Trust.UNTRUSTED, "others")]
    items = readings.inputs(tx, call.thread_id, until)
    people = readings.requesters(tx, call.thread_id, until)
    past, rest = [*filter(_is_history, items)], [*filterfalse(_is_history, items)]
    passages = [
        *_edits(tx, call, until),
        *_history(past, rest, people, call),
        *_said(rest, people, call),
        *_denials(tx, rest, people, call),
    ]
    for item in items:
        if item.attached:
            passages.append(Passage("\n".join(texts_in(item.attached)), Trust.UNTRUSTED, "file"))
        if item.words and isinstance(firing := item.input, Firing):
            trust = (
                Trust.VOUCHES if readings.is_endorsed(tx, firing.schedule_id) else Trust.UNTRUSTED
            )
            passages.append(Passage(item.words, trust, "schedule"))
    for name, risk, text, was_called_back in readings.results(tx, call, until):
        if risk or name in READERS:  # A reader shows only what has been counted already.
            is_trusted = not risk or ((tool := definition.tools.get(name)) and tool.trusted)
            is_trusted = is_trusted and not was_called_back  # Whoever has the address can write it.
            passages.append(
                Passage(text, Trust.TRUSTED if is_trusted else Trust.UNTRUSTED, "tool", name)
            )
    if readings.has_searched(tx, call.thread_id, until):
        passages.append(Passage("", Trust.UNTRUSTED, "search"))
    return passages


def row_as_passage(arguments: Arguments) -> Passage:
    """A row's values are from a result, whether or not the model has seen them."""
    return Passage("\n".join(values_in(arguments)), Trust.TRUSTED, "file")


def _said(items: Sequence[InboxItem], people: Collection[str], call: Call) -> Iterator[Passage]:
    """Messages and answers. What was edited away or deleted vouches for nothing."""
    inputs = [(item, item.input) for item in items if item.user and (item.line or item.words)]
    latest = {given.shown_ts: item for item, given in inputs if isinstance(given, Message)}
    for item, given in inputs:
        trust = _trust({item.user}, people, call)
        if isinstance(given, Message):
            lines = (item.words or _quoted_in(item.line)).splitlines()
            own = 0 if given.app else max(len(lines) - given.attached_lines, 0)
            is_void = latest[given.shown_ts] is not item or given.change == "deleted"
            trust = Trust.TRUSTED if is_void and trust is Trust.VOUCHES else trust
            yield Passage("\n".join(lines[:own]), trust, "message")
            if lines[own:]:
                yield Passage("\n".join(lines[own:]), Trust.UNTRUSTED, "others")
        elif item.words:  # A click. The names of a form's fields are the model's words.
            typed = item.payload.get("values")
            yield Passage("\n".join(typed.values()) if typed else item.words, trust, "message")


def _denials(
    tx: Transaction, items: Sequence[InboxItem], people: Collection[str], call: Call
) -> Iterator[Passage]:
    """The model reads the reason, unless the click did nothing."""
    for item in items:
        if not (isinstance(click := item.input, Decision) and click.reason):
            continue
        if (card := tx.get(Wait, click.wait_id)) and card.decided_by == item.user:
            yield Passage(click.reason, _trust({item.user}, people, call), "message")


def _is_history(item: InboxItem) -> bool:
    """It was written before the bot was asked in, and stored in bulk with others."""
    return bool(
        item.user and not item.stored_at and (item.payload == NOTE or item.payload.get("is_past"))
    )


def _history(
    past: Sequence[InboxItem], later: Sequence[InboxItem], people: Collection[str], call: Call
) -> Iterator[Passage]:
    """Its lines are stored together, so it is worth what its least trusted message is."""
    if text := "\n".join(_quoted_in(item.line) for item in past if item.line):
        is_plain = all(item.payload == NOTE for item in past)
        trust = _trust({item.user for item in past}, people, call) if is_plain else Trust.UNTRUSTED
        if trust is Trust.VOUCHES and _has_changed(past, later):
            trust = Trust.TRUSTED
        yield Passage(text, trust, "message")


def _has_changed(past: Sequence[InboxItem], later: Sequence[InboxItem]) -> bool:
    changed = {
        f"{given.channel}:{given.changed_ts}"
        for item in later
        if isinstance(given := item.input, Message) and given.change in ("edited", "deleted")
    }
    return any(item.key in changed for item in past)


def _edits(tx: Transaction, call: Call, until: datetime) -> Iterator[Passage]:
    """Only what an editor put in, and nobody took out. A link left standing is not theirs."""
    for _, its in groupby(readings.revisions(tx, call, until), lambda each: each.call_id):
        versions = [*its]
        for old, new in pairwise(versions):
            trust = Trust.VOUCHES if new.editor in call.requesters else Trust.TRUSTED
            for name, value in new.arguments.items() if new.editor else ():
                typed = _parts_of(value) - _parts_of(old.arguments.get(name))
                typed &= _parts_of(versions[-1].arguments.get(name))
                yield from (Passage(each, trust, "edit") for each in typed)


def _parts_of(argument: object) -> set[str]:
    """A text that holds links is taken as those links, or it would vouch for them all."""
    return {part for value in values_in(argument) for part in links_in(value) or [value]}


def _trust(authors: set[str | None], people: Collection[str], call: Call) -> Trust:
    if authors.issubset(call.requesters):
        return Trust.VOUCHES
    return Trust.TRUSTED if authors.issubset(people) else Trust.UNTRUSTED


def _quoted_in(line: str) -> str:
    """Without the labels, whose names and dates nobody typed."""
    return "\n".join(each[2:] for each in line.split("\n") if each.startswith(">"))
