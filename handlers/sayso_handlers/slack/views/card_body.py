"""What a card says of its call: what will happen, to what, and who asked."""

import re
from collections import Counter
from collections.abc import Iterator

from sayso.domain.notices import ApprovalRequest
from sayso_handlers.slack.text.escaping import chunks, clip, mrkdwn, reveal, shorten, width
from sayso_handlers.slack.views import grounds, rows, values
from sayso_handlers.slack.views.blocks import (
    Block,
    action,
    context,
    inert,
    literal,
    mention,
    paragraph,
    place,
    preformatted,
    quoted,
    rich,
    section,
)
from sayso_tools.builtin.files import FILE_TOOL_NAMES
from sayso_tools.support.durations import duration_in_words
from sayso_tools.support.words import counted

_BEGINNING = 700
_CHUNK = 2_500
_HEADLINE = 300
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_FILE_HEADERS = re.compile(r"\A--- (?:/dev/null|a/.*)\n\+\+\+ b/.*\n")
_DIFF = re.compile(r"^(--- .*\n\+\+\+ |@@ -\d+(,\d+)? \+\d+(,\d+)? @@)", re.MULTILINE)


def headline(card: ApprovalRequest) -> Block:
    return rich(paragraph(literal(_headline(card), bold=True)))


def body(
    card: ApprovalRequest,
    long_text: values.LongText,
    *,
    is_copy: bool = False,
    is_details: bool = False,
) -> Iterator[Block]:
    """Only the details, in their modal, repeat a value that the headline or diff spells out."""
    yield headline(card)
    purpose = shorten(card.purpose, 200)
    if (
        not card.is_self_described
        and purpose.rstrip(".").casefold() not in _headline(card).casefold()
    ):
        yield context(mrkdwn(purpose))
    yield from _warnings(card)
    if card.account:
        service, owner = card.account
        whose = f"{mention(owner)}'s own" if owner else "the team's shared"
        yield section(f":key: This uses {whose} *{inert(service, 60)}* account.")
    if card.lasts:
        yield section(
            f":timer_clock: *This ends {duration_in_words(card.lasts)} after it starts.* "
            "I undo it then, and one approval covers both."
        )
    if card.rows:
        yield from rows.overview(card.rows)
    said = set() if is_details else {*card.arguments} if card.rows else _said_already(card)
    names = [name for name in card.arguments | card.before_edit if name not in said]
    yield from values.labelled(card, names, long_text, may_have_table=not is_details)
    if card.defaults:
        yield context("Not sent, so up to the server. It gives these *defaults*:")
        unsent = card.model_copy(update={"arguments": card.defaults, "before_edit": {}})
        yield from values.labelled(unsent, card.defaults, long_text, may_have_table=False)
    if card.editor:
        yield context(f":pencil2: Edited by {mention(card.editor)}")
    for answer in card.answers:
        yield from long_text("Answer given to the tool", answer)
    if card.confirmation:
        yield from long_text("The tool asks you to confirm", card.confirmation)
    if _DIFF.search(card.diff):
        is_named = card.is_self_described and card.tool in FILE_TOOL_NAMES  # By the headline.
        diff = _FILE_HEADERS.sub("", card.diff) if is_named else card.diff
        yield from long_text("Changes", diff, language="diff")
    elif card.diff:
        yield from long_text("Preview", card.diff)
    yield from grounds.origins(card)
    yield from _who_asked(card)
    if card.reason and not card.editor:  # After an edit, it argues for values that are gone.
        yield rich(paragraph(literal("My reason:")), _excerpt(card.reason))
    yield from grounds.rule(card)
    if is_copy:
        yield context(f"Requested in {place(card.channel)}")


def in_full(label: str, text: str, language: str | None = None) -> Iterator[Block]:
    for number, chunk in enumerate(chunks(reveal(text), _CHUNK)):
        heading = f"{label}, continued" if number else label
        yield rich(paragraph(literal(heading, bold=True)), preformatted(chunk, language))


def beginning(label: str, text: str, language: str | None = None) -> Iterator[Block]:
    start = reveal(text[: _BEGINNING + 1])
    if width(start) > _BEGINNING:
        label, start = f"{label}, the first of {len(text):,} characters", clip(start, _BEGINNING)
    yield rich(paragraph(literal(label, bold=True)), preformatted(start, language))


def _headline(card: ApprovalRequest) -> str:
    return shorten(reveal(card.line if card.is_self_described else card.tool_title), _HEADLINE)


def _said_already(card: ApprovalRequest) -> set[str]:
    """Of the values that the headline is made from, those it spells out, and any that are unset."""
    texts = {
        name: values.as_text(value, is_always_text=name in card.always_text)
        for name, value in card.arguments.items()
        if isinstance(value, str | int | float) and not isinstance(value, bool)
    }
    said = {name for name, text in texts.items() if _is_whole_new_file(card, text)}
    rest, alike = _headline(card) if card.is_self_described else "", Counter(texts.values())
    for name, text in sorted(texts.items(), key=lambda each: -len(each[1])):
        # If two are alike, there is no telling which one it shows.
        if name in card.described and alike[text] == 1 and len(text) < _HEADLINE:
            rest, found = re.subn(_as_a_word(text), "\0", rest, count=1)
            said |= {name} if found else set()
    may_be_unset = card.arguments if card.origin == "undo" else card.described
    said |= {name for name in may_be_unset if card.arguments.get(name) is None}
    return said - {*card.before_edit}


def _as_a_word(text: str) -> str:
    """A pattern. The number 24 may be written 24.00."""
    zeros = ("0*" if "." in text else r"(?:\.0+)?") if _NUMBER.fullmatch(text) else ""
    return rf"(?<![^\s$€£#“(]){re.escape(text)}{zeros}(?=[.,:”)]*(\s|$))"


def _is_whole_new_file(card: ApprovalRequest, text: str) -> bool:
    if not card.diff.startswith("--- /dev/null\n"):
        return False
    added = [line[1:] for line in card.diff.split("\n")[3:] if line.startswith("+")]
    return "\n".join(added) == text.removesuffix("\n") and len(added) > 1


def _warnings(card: ApprovalRequest) -> Iterator[Block]:
    if card.risk == "destructive" and not card.lasts:
        yield section(":warning: *This can't be undone.*")
    if card.unknown_attempt and card.repeats:
        yield section(
            f":warning: *This may be a repeat.* {action(card.unknown_attempt)} did happen, so "
            "approve only if you want this as well."
        )
    elif card.unknown_attempt:
        which = "it" if card.unknown_attempt == card.line else action(card.unknown_attempt)
        yield section(
            ":warning: *An earlier attempt may have taken effect.* "
            f"I can't tell whether {which} happened, so approving could do it twice."
        )
    elif card.follows_error:
        yield section(
            ":warning: *An earlier attempt may have taken effect.* The server reported an error "
            "for this same request, so check first: approving could do it twice."
        )
    if card.undone_edit:
        editor, names = card.undone_edit
        labels = ", ".join(action(values.label(card, name), 60) for name in names[:10])
        yield section(
            f":warning: *This goes back to what {mention(editor)} had changed:* {labels}."
        )
    if card.doubt:
        lead = literal("A second check wants a person to look at this:")
        yield rich(paragraph(lead), _excerpt(card.doubt))


def _who_asked(card: ApprovalRequest) -> Iterator[Block]:
    if card.origin == "undo":
        yield context(f"{mention(*card.requesters or [])} pressed Undo.")
    elif card.client:
        asks = f"The program {card.client} asks, and does this itself once approved."
        reason = [_excerpt(card.request)] if card.request.strip() else []
        yield rich(paragraph(literal(f"{asks} In its own words:" if reason else asks)), *reason)
    elif card.origin != "person" or not card.asks or card.asks[0].user != card.requester:
        yield rich(paragraph(*_asker(card)), _excerpt(card.request or "(no text)"))
    for number, ask in enumerate(card.asks):
        verb = " asked:" if not number and card.origin == "person" else " added:"
        verb = " answered:" if number and not ask.ts else verb  # It was a click.
        author = {"type": "user", "user_id": ask.user}
        yield rich(paragraph(author, literal(verb)), _excerpt(ask.text or "(no text)"))
    if card.asks_left_out:
        yield context(f"And {counted(card.asks_left_out, 'more message')} in the thread.")
    if card.requester and any(ask.user != card.requester for ask in card.asks):
        yield section(f"*The tool acts for {mention(card.requester)}*, who started this.")


def _asker(card: ApprovalRequest) -> list[Block]:
    if card.requester:
        asked = " asked:" if card.origin == "person" else " scheduled this:"
        return [{"type": "user", "user_id": card.requester}, literal(asked)]
    cause = "An app's post" if card.origin == "app" else "A schedule"
    return [literal(f"{cause} started this, with the admins' instructions:")]


def _excerpt(text: str) -> Block:
    return quoted(shorten(reveal(text), 600))
