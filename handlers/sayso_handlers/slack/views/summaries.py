"""How a run's last message looks: its answer, or why there is none."""

from sayso.domain.notices import Remark, Summary
from sayso.domain.transitions import StopReason, WaitState
from sayso_handlers.slack.text.escaping import chunks, mrkdwn, reveal, shorten
from sayso_handlers.slack.text.markdown import split_markdown
from sayso_handlers.slack.views import buttons, receipts, undos
from sayso_handlers.slack.views.blocks import (
    Block,
    SlackMessage,
    WholeText,
    actions,
    addressed,
    context,
    literal,
    mention,
    paginate,
    paragraph,
    rich,
    section,
    when,
)
from sayso_handlers.slack.views.working_state import handing_over, state_blocks

_RECEIPT_BLOCK = 1_900  # What still fits in a message beside the longest part of an answer.


def markdown(text: str) -> list[SlackMessage]:
    return [
        SlackMessage(mrkdwn(shorten(part, 300)), [{"type": "markdown", "text": part}])
        for part in split_markdown(text)
    ]


def fallbacks(page: SlackMessage) -> list[SlackMessage]:
    """Plainer forms of part of an answer, since only Slack knows what it will make of Markdown."""
    literally = [
        rich(paragraph(literal(block["text"]))) if block["type"] == "markdown" else block
        for block in page.blocks
    ]
    apology = ":warning: Slack refused this message. An admin can read it with `sayso runs`."
    return [
        SlackMessage(page.text, literally),
        SlackMessage(f"{apology} It began: {page.text}", []),
    ]


def abridged(answer: Summary | Remark, *, has_file: bool) -> list[SlackMessage]:
    """The beginning of an answer that would take too many messages."""
    first, *more = (
        summary(answer, 1) if isinstance(answer, Summary) else markdown(answer.markdown)[:1]
    )
    rest = (
        ":paperclip: *This is only the beginning.* All of it is in the file above."
        if has_file
        else ":warning: *This is only the beginning.* Slack refused the file that held all of it."
    )
    return [SlackMessage(first.text, [context(rest), *first.blocks]), *more]


def whole_text(answer: Summary | Remark) -> WholeText:
    def write() -> str:
        receipt = answer.receipt if isinstance(answer, Summary) else []
        lines = [f"- {item.outcome}: {' '.join(reveal(item.line).split())}" for item in receipt]
        return "\n".join(
            [answer.markdown, *(["", "## What was done", ""] if lines else []), *lines]
        )

    return WholeText("answer.md", "The whole answer", write)


def summary(ended: Summary, most: int | None = None) -> list[SlackMessage]:
    """With `most`, only so many pieces of its text, and of its receipt."""
    pages = markdown(ended.markdown)[:most]

    is_bare = not ended.receipt and ended.stop_reason is not StopReason.DONE
    done = ["I changed nothing."] if is_bare else receipts.lines(ended.receipt, ended.starter)
    lines = "\n".join(done)
    receipt = [context(chunk.strip()) for chunk in chunks(lines, _RECEIPT_BLOCK)[:most]]
    is_short = len(receipt) <= 1
    receipt += undos.offers(ended.receipt)
    if ended.stop_reason is StopReason.DONE:
        if pages and is_short:
            return [*pages[:-1], SlackMessage(pages[-1].text, pages[-1].blocks + receipt)]
        return pages + [SlackMessage("What was done", blocks) for blocks in paginate(receipt)]

    if pages:
        warning = context(":warning: *Unfinished.* These are working notes, not an answer.")
        pages[0] = SlackMessage(f"Unfinished: {pages[0].text}", [warning, *pages[0].blocks])
    if ended.stop_reason is StopReason.ESCALATED and ended.state:
        headline, blocks = handing_over(ended.handed_to, ended.detail)
        blocks += [*state_blocks(ended.state), *receipt]
        return pages + [SlackMessage(headline, each) for each in paginate(blocks)]
    if ended.stopped_by:
        headline = f":black_square_for_stop: *Stopped* by {mention(ended.stopped_by)}."
    elif ended.stop_reason is StopReason.EXPIRED:
        detail = mrkdwn(shorten(ended.detail, 500))
        headline = f":hourglass: {addressed(ended.starter)}*I didn't finish.* {detail}"
    else:
        headline = f":warning: *I didn't finish.* {mrkdwn(shorten(ended.detail, 500))}"
    *earlier, last = paginate([section(headline), *receipt])
    return pages + [SlackMessage(headline, blocks) for blocks in [*earlier, last + _offer(ended)]]


def _offer(ended: Summary) -> list[Block]:
    standing, expired = ended.standing, ended.stop_reason is StopReason.EXPIRED
    label, taken = ("Ask again", "Asked again") if expired else ("Continue", "Continued")
    if ended.wait_id and standing.state is WaitState.OPEN:
        return [actions(buttons.proceed(ended.wait_id, label))]
    if standing.by and standing.at:
        return [context(f"{taken} by {mention(standing.by)} · {when(standing.at)}")]
    return []
