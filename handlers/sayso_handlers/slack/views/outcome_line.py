"""The line that takes the place of a settled card's or question's buttons."""

from collections.abc import Sequence

from sayso.domain.notices import Standing
from sayso.domain.transitions import WaitState
from sayso_handlers.slack.text.escaping import mrkdwn, shorten
from sayso_handlers.slack.views.blocks import Block, action, context, mention, when

_LAPSED = {
    WaitState.EXPIRED: ":hourglass: *Expired.* Nobody replied in time.",
    WaitState.UNDELIVERED: "*Called off*, since Slack refused to show it.",
}


def outcome_line(standing: Standing, signers: Sequence[str] = ()) -> Block:
    line = outcome(standing, signers)
    return context(f"{line.removesuffix('.')} · {when(standing.at)}" if standing.at else line)


def outcome(standing: Standing, signers: Sequence[str] = ()) -> str:
    who = mention(standing.by) if standing.by else ""
    their_words = f": {action(standing.note)}" if standing.note else ""
    match standing.state:
        case WaitState.APPROVED:
            line = f":white_check_mark: *Approved* by {mention(*signers) or who}"
        case WaitState.DENIED:
            line = f":no_entry_sign: *Denied* by {who}{their_words}"
        case WaitState.ANSWERED:
            line = f"Answered by {who}{their_words}"
        case _ if standing.was_edited:
            line = ":pencil2: *Edited*, so this version will not run"
        case state if state in _LAPSED:
            line = _LAPSED[state]
        case state:
            line = f"*{state.capitalize()}.* {mrkdwn(shorten(standing.note, 200))}".strip()
            if who:
                line += f" {who} had approved it, but it did not run."
    return line
