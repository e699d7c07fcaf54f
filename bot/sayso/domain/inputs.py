"""What can arrive in a thread's inbox. These are stored: add fields only with defaults."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from sayso.domain.ids import is_dm
from sayso.domain.notices import Alert

_ASSENT = (
    r"y|ya|yes|yep|yeah|yup|ok|okay|k|sure|approved?|confirm(?:ed)?|lgtm|go|go ahead|go for it"
    r"|do it|proceed|ship it|sounds good|:\+1:|:thumbsup:|:white_check_mark:|👍|✅"
)
BARE_YES = re.compile(
    rf"(?:{_ASSENT})(?:[\s,.!]+(?:{_ASSENT}|please|thanks)){{0,3}}(?::skin-tone-\d:)?[\s.!]*",
    re.IGNORECASE,
)
# Words may follow `!stop` and `!new`. After the others, they make it an ordinary message.
_COMMAND = re.compile(
    r"\s*`?!(stop|new|(?:status|help|debug(?: on| off)?)(?=\W*$))\b[`.!?]*\s*", re.IGNORECASE
)


class Upload(BaseModel, frozen=True):
    id: str
    name: str


class Message(BaseModel, frozen=True):
    kind: Literal["message"] = "message"
    channel: str
    ts: str
    thread_ts: str | None = None
    user: str
    text: str
    """In the chat service's own markup, which `Directory.readable` resolves."""
    attached_lines: int = 0
    """At most so many of its last lines are forwarded or previewed, and not its author's words."""
    files: tuple[Upload, ...] = ()
    app: str | None = None
    """The name of the app that posted it, if no person did."""
    app_ids: tuple[str, ...] = ()
    is_trigger: bool = False
    """Its channel has named its app as one whose posts start a run."""
    mentions_bot: bool = False
    addresses_other: bool = False
    change: Literal["edited", "deleted", "unfurled"] | None = None
    """Set when this reports a change to an earlier message, and `ts` is the time of the change."""
    changed_ts: str | None = None
    """That earlier message. Also set when an edit has made it a request, by adding a mention."""
    leaves_stub: bool = False
    """It was a root with replies, so its thread outlives its deletion."""
    edited_ts: str | None = None
    """When it was last edited, if it comes from the history."""
    is_past: bool = False
    """Its moment has gone, as when it was written before the bot was asked in. It is context."""

    @property
    def key(self) -> str:
        """The same for every copy of one message, whichever event brought it."""
        return f"{self.channel}:{self.ts}"

    @property
    def shown_ts(self) -> str:
        """The message that people see."""
        return self.changed_ts or self.ts

    def changed(self, change: str | None, at: str, **more: Any) -> "Message":
        """The report of a change to this message."""
        report = {"change": change, "ts": at, "changed_ts": self.ts, "thread_ts": self.root}
        gone = {"text": "", "attached_lines": 0} if change == "deleted" else {}
        return self.model_copy(update=report | {"files": ()} | gone | more)

    @property
    def root(self) -> str:
        return self.thread_ts or self.ts

    @property
    def in_dm(self) -> bool:
        return is_dm(self.channel)

    @property
    def is_speech(self) -> bool:
        """Whether a person is saying this now. Nothing else can start anything."""
        return self.app is None and self.change is None and not self.is_past

    @property
    def is_addressed(self) -> bool:
        return self.is_speech and (self.mentions_bot or self.in_dm)

    @property
    def opens_thread(self) -> bool:
        return self.is_addressed or self.is_trigger

    @property
    def command(self) -> str | None:
        command = match[1].lower() if (match := _COMMAND.match(self.text)) else None
        is_mended_stop = (command, self.change, self.app) == ("stop", "edited", None)
        return command if self.is_speech or (is_mended_stop and not self.is_past) else None

    @property
    def may_be_about_a_card(self) -> bool:
        """Whether it is one of the few replies that an open card alone can answer."""
        words = re.sub(r"<@\w+>", "", self.text, count=1) if self.mentions_bot else self.text
        is_yes = self.is_speech and BARE_YES.fullmatch(words.strip())
        return bool(self.thread_ts and (is_yes or self.command in ("stop", "status")))

    @property
    def after_command(self) -> str:
        match = _COMMAND.match(self.text)
        return self.text[match.end() :] if match else self.text


class Click(BaseModel, frozen=True):
    user: str
    thread_ts: str | None
    """Where the person is looking, so that a private reply can be shown there."""
    channel: str | None = None
    """The channel of `thread_ts`, if not the thread's own. A person's id stands for their DM."""
    ts: str | None = None
    """When it was made, by Slack's clock. Slack does not say that of a form."""


class Decision(Click, frozen=True):
    kind: Literal["decision"] = "decision"
    wait_id: str
    revision: int
    approve: bool
    reason: str = ""
    grant: Literal["thread", "hour"] | None = None
    leaves_out_exceptions: bool = False
    in_bulk: bool = False
    """It came from Approve all or Deny all, which pass over decided cards in silence."""


class Edit(Click, frozen=True):
    kind: Literal["edit"] = "edit"
    wait_id: str
    revision: int
    arguments: dict[str, Any]


class Form(Click, frozen=True):
    """The answer to a question with several choices or fields."""

    kind: Literal["form"] = "form"
    wait_id: str
    options: list[int] = []
    values: dict[str, str] = {}
    """By field name. A person is their id, and a date is YYYY-MM-DD."""


class Choice(Click, frozen=True):
    kind: Literal["choice"] = "choice"
    wait_id: str
    option: int


class Continue(Click, frozen=True):
    kind: Literal["continue"] = "continue"
    wait_id: str


class OutcomeCheck(Click, frozen=True):
    """It happened, or It didn't, on a call whose outcome is unknown."""

    kind: Literal["outcome_check"] = "outcome_check"
    call_id: str
    happened: bool


class UndoClick(Click, frozen=True):
    kind: Literal["undo"] = "undo"
    call_id: str
    by_hand: bool = False
    """They say that they have undone it themselves."""
    failures: int | None = None
    """For Try again, as the message that they read had it."""


class Stop(Click, frozen=True):
    kind: Literal["stop"] = "stop"
    run_id: str | None = None
    """The run that the button belonged to. Without one, whichever is live."""


class Backfill(BaseModel, frozen=True):
    """The bot was asked into a thread at `joined_ts`, and has yet to read the rest of it."""

    kind: Literal["backfill"] = "backfill"
    root: str
    joined_ts: str

    @property
    def ts(self) -> str:
        return self.joined_ts


class Undelivered(BaseModel, frozen=True):
    """A card or question could not be posted, and never will be."""

    kind: Literal["undelivered"] = "undelivered"
    wait_id: str
    why: str


class Firing(BaseModel, frozen=True):
    """A schedule's opening post is in Slack, or has been refused."""

    kind: Literal["firing"] = "firing"
    schedule_id: str
    root: str | None
    why_not: str = ""

    @property
    def ts(self) -> str | None:
        return self.root


class ForAdmins(BaseModel, frozen=True):
    """Something to tell the admins, once they have been looked up."""

    kind: Literal["for_admins"] = "for_admins"
    alert: Alert


WaitClick = Decision | Edit | Choice | Form | Continue
AnyClick = WaitClick | Stop | OutcomeCheck | UndoClick
Input = Message | AnyClick | Backfill | Undelivered | Firing | ForAdmins
INPUT: TypeAdapter[Input] = TypeAdapter(Annotated[Input, Field(discriminator="kind")])
