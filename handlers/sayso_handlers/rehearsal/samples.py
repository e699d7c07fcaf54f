"""A notice of each kind. They name nobody but the bot, so that nobody is notified."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sayso.domain import notices
from sayso.domain.notices import Post, Standing
from sayso.domain.transitions import CallState, StopReason, UndoState, WaitState

ROOT = notices.Remark(
    markdown="Someone is trying me out with `sayso doctor --live`. Nothing in this thread is real, "
    "and I will delete it in a few minutes."
)
FILE = notices.SharedFile(blob="", name="rehearsal.csv", title="A rehearsal")
FILE_CONTENT = "shelf,crates\nCafé,12\n".encode()

_ID = "rehearsal"
_LINE = "Order 12 crates (a rehearsal)"
_PLAN = ["Count the crates", "Order more"]
_MARKDOWN = """\
## A rehearsal

**Bold**, _italic_, `code` and a [link](https://example.com).

| Shelf | Crates |
|---|---|
| A | 12 |

1. One
2. Two

```python
print("<a> & <b>")
```"""


def samples(bot: str, channel: str, root: str) -> list[tuple[Post, Post]]:
    """Each as it is posted, and as it is then edited."""
    now = datetime.now(UTC)
    state = notices.WorkingState(
        phase="planning",
        plan=_PLAN,
        steps_done=1,
        accepted=["There are 12 crates."],
        gaps=["Who pays?"],
        critique="",
        turns=2,
        tokens=1_000,
        cost_usd=0,
    )
    progress = notices.Progress(
        run_id=_ID, activity="Rehearsing", actions=1, plan=_PLAN, steps_done=1
    )
    card = notices.ApprovalRequest(
        wait_id=_ID,
        revision=1,
        line=_LINE,
        tool="order_crates",
        purpose="Orders crates.",
        risk="write",
        arguments={"crates": 12, "note": "Two lines\nof text"},
        diff="--- a/stock.txt\n+++ b/stock.txt\n@@ -1 +1 @@\n-12 crates\n+24 crates",
        reason="This is a rehearsal.",
        request="Order more crates.",
        requester=bot,
        channel=channel,
        approvers=[bot],
        panels=[([bot], 1)],
        grantable=True,
        due_at=now + timedelta(hours=1),
        unknown_attempt=None,
    )
    group = notices.CardGroup(cards=[(_ID, 1), (f"{_ID}2", 1)])
    question = notices.Question(
        wait_id=_ID, text="Which shelves?", options=["A", "B"], people=[bot], multiple=True
    )
    unknown = notices.UnknownOutcome(line=_LINE, why="It is a rehearsal.", call_id=_ID)
    item = notices.ReceiptItem(
        tool=card.tool, line=_LINE, is_read=False, outcome=CallState.SUCCEEDED, decided_by=[bot]
    )
    unchanging: list[Post] = [
        notices.Summary(
            stop_reason=StopReason.DONE,
            markdown=_MARKDOWN,
            detail="",
            stopped_by=None,
            receipt=[item],
            wait_id=None,
            starter=bot,
        ),
        notices.Remark(markdown="There are **12** crates."),
        notices.Nudge(why="reminder", line=_LINE, people=[bot]),
        notices.MovedOn(channel=channel, thread_ts=root),
        notices.Announcement(by=bot, text="changed nothing. This is a rehearsal."),
        notices.Alert(text="This is a rehearsal in {channel}.", channel=channel, quote=_LINE),
        notices.Opening(schedule_id=_ID, prompt=_LINE, timing="never", creators=[bot]),
        notices.ClientOpening(client="rehearsal", line=_LINE),
        notices.Trace(lines=[notices.TraceLine(label="ACT", text=_LINE, seconds=1)]),
        notices.HandOver(
            starter=bot, channel=channel, request=_LINE, reason="A rehearsal.", state=state
        ),
        notices.FileProblem(name=FILE.name, why="This is a rehearsal."),
        notices.LateResult(line=_LINE, succeeded=True),
        notices.PrivateResult(
            line=_LINE, text="No secret.", to=bot, channel=channel, thread_ts=root
        ),
    ]
    job = notices.JobNews(run_id=_ID, line=_LINE, message="", ends_at=card.due_at, is_timer=False)
    undo = notices.UndoNews(call_id=_ID, line=_LINE, state=UndoState.OVERDUE, starter=bot)
    about: dict[str, Any] = {
        "wait_id": _ID,
        "line": _LINE,
        "service": "Crates",
        "channel": channel,
        "thread_ts": root,
    }
    sign_in = notices.SignInOffer(**about, person=bot, url="https://example.com")
    result = notices.ResultToShare(**about, owner=bot)
    answered = Standing(state=WaitState.ANSWERED, by=bot, at=now)
    changes: list[tuple[Post, dict[str, object]]] = [
        (progress, {"steps_done": 2}),
        (card, {"standing": Standing(state=WaitState.APPROVED, by=bot, at=now)}),
        (group, {"is_open": False}),
        (question, {"standing": Standing(state=WaitState.ANSWERED, by=bot, at=now, note="A")}),
        (unknown, {"happened": False, "checked_by": bot}),
        (job, {"outcome": CallState.SUCCEEDED}),
        (undo, {"state": UndoState.DONE}),
        (sign_in, {"standing": answered}),
        (result, {"standing": answered}),
        *((notice, {}) for notice in unchanging),
    ]
    return [(notice, notice.model_copy(update=change)) for notice, change in changes]
