"""How a run's plan, working state and debug trace look. A model wrote most of it."""

from collections.abc import Iterator, Sequence

from sayso.domain.notices import HandOver, Trace, WorkingState
from sayso_handlers.slack.text.escaping import reveal, shorten
from sayso_handlers.slack.views.blocks import (
    Block,
    SlackMessage,
    addressed,
    context,
    literal,
    mention,
    paginate,
    paragraph,
    place,
    plain,
    preformatted,
    preview,
    quoted,
    rich,
    section,
)
from sayso_tools.support.words import counted

_TRACE_LINES = 80


def _checklist(plan: Sequence[str], steps_done: int) -> list[Block]:
    """A plan block would show a step as under way, when the work may have stopped."""
    text = "\n".join(
        f"{'✓' if number < steps_done else '○'} {shorten(reveal(step), 130)}"
        for number, step in enumerate(plan)
    )
    return [{"type": "section", "text": plain(text)}] if text else []


def state_blocks(state: WorkingState) -> Iterator[Block]:
    if state.plan:
        yield context("*Plan*")
        yield from _checklist(state.plan, state.steps_done)
    for label, lines in [
        ("Settled", state.accepted),
        ("Still open", state.gaps),
        ("Last critique", [state.critique] if state.critique else []),
    ]:
        if lines:
            text = "\n".join(f"• {shorten(reveal(line), 2_500 // len(lines))}" for line in lines)
            yield from (context(f"*{label}*"), rich(paragraph(literal(text))))


def handing_over(people: Sequence[str], reason: str) -> tuple[str, list[Block]]:
    headline = f":raising_hand: {addressed(*people)}*I'm handing this over to you.*"
    return headline, [section(headline), quoted_block(reason)]


def quoted_block(text: str) -> Block:
    return rich(quoted(shorten(reveal(text), 2_000) or "(no text)"))


def hand_over(copy: HandOver) -> list[SlackMessage]:
    lead = f"I'm handing over what {mention(copy.starter) or 'was'} asked in {place(copy.channel)}"
    blocks = [section(f":raising_hand: {lead}:"), quoted_block(copy.request)]
    blocks += [context("*Why*"), quoted_block(copy.reason), *state_blocks(copy.state)]
    return [SlackMessage(f"{lead}: {preview(copy.request)}", page) for page in paginate(blocks)]


def trace(notice: Trace) -> list[SlackMessage]:
    blocks, lines = [], notice.lines[:_TRACE_LINES]
    for start in range(0, len(lines), 8):
        rows = [
            f"{line.seconds:5.1f}s {line.label:<8} {shorten(reveal(line.text), 430)}".rstrip()
            + (" ({:,} tokens in, {:,} out)".format(*line.tokens) if line.tokens else "")
            for line in lines[start : start + 8]
        ]
        blocks.append(rich(preformatted("\n".join(rows))))
    if more := len(notice.lines) - len(lines):
        blocks.append(context(f"And {counted(more, 'more step')}, which `sayso runs` shows."))
    return [SlackMessage("Debug trace", page) for page in paginate(blocks)]
