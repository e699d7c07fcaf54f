"""What is said of people's own accounts: signing in, and results that are for one person."""

from sayso.domain.notices import PrivateResult, ResultToShare, SignInOffer
from sayso.domain.transitions import WaitState
from sayso_handlers.slack.text.escaping import chunks, reveal, shorten
from sayso_handlers.slack.views import buttons
from sayso_handlers.slack.views.blocks import (
    Block,
    SlackMessage,
    action,
    actions,
    context,
    inert,
    link,
    literal,
    mention,
    paginate,
    paragraph,
    place,
    preformatted,
    quoted,
    rich,
    section,
    unread,
)
from sayso_handlers.slack.views.outcome_line import outcome

_PIECE = 2_500


def sign_in(offer: SignInOffer, *, is_copy: bool) -> list[SlackMessage]:
    service, is_visit = inert(offer.service, 60), offer.server_says is not None
    if offer.standing.state is WaitState.ANSWERED:
        did = f"opened {service}'s page" if is_visit else f"connected {service}"
        words = f":white_check_mark: {mention(offer.standing.by or '')} {did}."
        return [_over(offer.line, words)]
    if offer.standing.state is not WaitState.OPEN:
        return [_over(offer.line, outcome(offer.standing))]
    if not offer.url:
        return [_status(offer, service, is_visit)]
    where = f"For {link(offer.channel, offer.thread_ts, 'your request')} in {place(offer.channel)}"
    foot = [context(where)] if is_copy else []
    if is_visit:
        return [
            SlackMessage(f"{service} wants you to open a page.", [*_visit(offer, service), *foot])
        ]
    lead = (
        f"{service} needs you to connect again"
        if offer.is_again
        else f"Connect your {service} account"
    )
    is_only_to_connect = offer.line == f"Connect {offer.service}"
    then = "your request" if is_only_to_connect else action(offer.line)
    words = f":key: *{lead}*, and I'll go on with {then}. Only you can use this button."
    connect = actions([buttons.to_page("Connect", offer.url)])
    return [SlackMessage(lead, [section(words), connect, *foot])]


def _over(line: str, words: str) -> SlackMessage:
    """Slack lets only rich text take the place of rich text."""
    return SlackMessage(
        words, [rich(paragraph(literal(shorten(reveal(line), 200)))), context(words)]
    )


def _status(offer: SignInOffer, service: str, is_visit: bool) -> SlackMessage:
    what = f"open a page of {service}'s" if is_visit else f"connect {service}"
    how = "I've sent a DM" if offer.person else "I've told the admins"
    words = f":key: I'm waiting for {mention(offer.person) or 'an admin'} to {what}. {how}."
    return SlackMessage(words, [section(words)])


def _visit(offer: SignInOffer, service: str) -> list[Block]:
    lead = f":link: For {action(offer.line)}, the *{service}* server wants you to open this page."
    said = [paragraph(literal("It says:")), quoted(offer.server_says)] if offer.server_says else []
    ways = [
        buttons.to_page("Open the page", offer.url),
        *buttons.choices(offer.wait_id, ["I've done it", "Decline"]),
    ]
    shown = [rich(preformatted(offer.url), *said), actions(ways)]
    return [section(f"{lead} Check the address first."), *unread(shown)]


def result_to_share(result: ResultToShare, *, is_copy: bool) -> list[SlackMessage]:
    what, owner = action(result.line), mention(result.owner)
    if (state := result.standing.state) is not WaitState.OPEN:
        did = "shared" if state is WaitState.ANSWERED else "did not share"
        return [_over(result.line, f":lock: {owner} {did} the result.")]
    service = inert(result.service, 60)
    if not is_copy:
        words = (
            f":lock: The result of {what} is from {owner}'s own {service} account. "
            "I've asked by DM whether to share it."
        )
        return [SlackMessage(f"Waiting for {owner} to share a result.", [context(words)])]
    where = f"{link(result.channel, result.thread_ts, 'the thread')} in {place(result.channel)}"
    more = " All of it is in the file above." if result.files else ""
    lead = f":lock: *Share this from your {service} account?* So far only you have seen it."
    blocks = [
        section(f"{lead} It is the result of {what}.{more}"),
        *unread(
            [rich(preformatted(reveal(result.text) or "(no text)"))]
            if result.text or not more
            else []
        ),
        section(f"If you share it, I'll read it and may quote it in {where}."),
        actions(buttons.choices(result.wait_id, ["Share", "Keep private"])),
    ]
    return [SlackMessage(f"Share this from your {service} account?", blocks)]


def private_result(result: PrivateResult) -> list[SlackMessage]:
    """Exactly as the tool gave it, to be copied. Nothing in a DM's code block can ping."""
    lead = section(f":lock: For you alone, from {action(result.line)}:")
    pieces = [
        rich({"type": "rich_text_preformatted", "elements": [{"type": "text", "text": piece}]})
        for piece in chunks(result.text, _PIECE) or ["(empty)"]
    ]
    asked = f"{link(result.channel, result.thread_ts, 'your request')} in {place(result.channel)}"
    foot = context(f"For {asked}. I keep no copy.")
    pages = paginate([lead, *unread(pieces), foot])
    return [SlackMessage("A private result for you", page) for page in pages]
