"""What the agent has to tell people, without how it looks.

These are stored in the outbox: add fields only with defaults.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, TypeAdapter, model_validator

from sayso.domain.grounds import OriginMark
from sayso.domain.surveys import Survey
from sayso.domain.transitions import CallState, RunStatus, StopReason, UndoState, WaitState


class Standing(BaseModel, frozen=True):
    """Where a wait stands: who settled it, how and when."""

    state: WaitState = WaitState.OPEN
    by: str | None = None
    at: datetime | None = None
    note: str = ""
    was_edited: bool = False
    """A card was withdrawn for one with other arguments."""

    @model_validator(mode="before")
    @classmethod
    def _from_0_1_0(cls, stored: Any) -> Any:
        """That release marked an edit by its note alone."""
        if isinstance(stored, dict) and "was_edited" not in stored:
            is_edit = (stored.get("state"), stored.get("note")) == ("withdrawn", "Edited.")
            return stored | {"was_edited": is_edit}
        return stored


class WorkingState(BaseModel, frozen=True):
    """The lists and the critique are a model's words."""

    phase: str
    plan: list[str]
    steps_done: int
    accepted: list[str]
    gaps: list[str]
    critique: str
    turns: int
    tokens: int
    cost_usd: float


class FormField(BaseModel, frozen=True):
    name: Annotated[str, Field(min_length=1, max_length=60)]
    type: Literal["text", "number", "date", "person", "select"] = "text"
    options: Annotated[
        list[Annotated[str, Field(min_length=1, max_length=70)]], Field(max_length=100)
    ] = []


class Detour(BaseModel, frozen=True):
    """Where a notice was meant to go, and the code for why it could not."""

    channel: str
    thread_ts: str | None
    why: str


class Forwardable(BaseModel, frozen=True):
    """A notice that goes to the people concerned by DM, if it cannot be posted in its place."""

    run_id: str | None = None
    """Whose people those are. Unless it is given, the outbox takes the live run."""
    detour: Detour | None = None
    """Set on the copies that go by DM."""


class Question(BaseModel, frozen=True):
    kind: Literal["question"] = "question"
    wait_id: str
    text: str
    options: list[str]
    people: list[str]
    multiple: bool = False
    takes_replies: bool = True
    fields: list[FormField] = []
    standing: Standing = Standing()


class Ask(BaseModel, frozen=True):
    """Something that a person said or picked, and that a run acted on."""

    user: str
    text: str
    """Its beginning. Empty once it is deleted."""
    ts: str | None = None
    """Of its message, unless it was a click. A later ask with the same one takes its place."""
    root: str | None = None
    version: str | None = None
    """The time of the message or click, or of the message's latest edit."""


class ApprovalRequest(BaseModel, frozen=True):
    kind: Literal["approval"] = "approval"
    wait_id: str
    revision: int
    line: str
    tool_title: str = ""
    is_self_described: bool = True
    """Whether `line` is the tool's own sentence, and not its title with the values in brief."""
    described: list[str] = []
    """The arguments that the tool's own sentence is made from."""
    labels: dict[str, str] = {}
    """By argument."""
    always_text: list[str] = []
    """The arguments whose text needs no quotes, even if it looks like a number."""
    names: dict[str, str] = {}
    """Of the people whose ids are among the arguments."""
    before_edit: dict[str, Any] = {}
    """The old value of each argument that `editor` changed."""
    why_it_asks: str = ""
    rule: str = ""
    """The name and reason of the rule that it meets."""
    totals: list[str] = []
    """Those that the rule read, in words."""
    has_total_risen: bool = False
    """Whether an approval was turned back for it."""
    origins: list[OriginMark] = []
    origins_left_out: int = 0
    tool: str
    purpose: str
    risk: str
    arguments: dict[str, Any]
    defaults: dict[str, Any] = {}
    """What the tool's server says of arguments that are not sent."""
    lasts: float | None = None
    """So many seconds after it starts, it is undone."""
    account: tuple[str, str] | None = None
    """The service that it signs in to, and as whom. Nobody, for an account that all share."""
    rows: Survey | None = None
    leaves_out_exceptions: bool = False
    is_fixed: bool = False
    """It cannot be edited."""
    diff: str
    reason: str
    request: str
    requester: str
    """Empty if no person is behind the run."""
    origin: str = "person"
    client: str | None = None
    """The program that asks. Then `request` is its reason."""
    asks: list[Ask] = []
    """The messages that led to it."""
    asks_left_out: int = 0
    undone_edit: tuple[str, list[str]] | None = None
    """Who had changed which arguments of an earlier call, if this one changes them back."""
    channel: str
    """Where the request was made, for copies that are sent elsewhere."""
    approvers: list[str]
    """Everyone, and every group, who may decide."""
    panels: list[tuple[list[str], int]]
    """Whom it takes: so many different people from each list."""
    are_distinct: bool = True
    """False if one person may count for several lists."""
    requesters: list[str] | None = None
    barred: list[str] = []
    """Those who may not approve, since they took part in asking."""
    signers: list[str] = []
    grantable: bool = False
    grant: Literal["thread", "hour", "earlier"] | None = None
    """The grant that was given with its approval, or that an earlier one approved it."""
    waits_for: Literal["card", "resume"] | None = None
    """What keeps it from running, now that it is approved."""
    editor: str | None = None
    confirmation: str = ""
    """What the tool itself wants confirmed."""
    doubt: str = ""
    """Why a review has made it ask."""
    answers: list[str] = []
    """What people have answered to the tool's own questions."""
    due_at: datetime
    unknown_attempt: str | None
    """An earlier call of this tool in the thread that may or may not have taken effect."""
    repeats: bool = False
    """That call was found to have."""
    follows_error: bool = False
    """The same call was made before, and its server reported an error."""
    standing: Standing = Standing()


class CardGroup(BaseModel, frozen=True):
    """Approve all and Deny all, after the cards of one reply."""

    kind: Literal["card_group"] = "card_group"
    cards: list[tuple[str, int]]
    """The wait and revision of each."""
    is_open: bool = True
    has_changed: bool = False
    """One of its cards was edited or withdrawn, so it no longer stands for what people see."""


class Nudge(BaseModel, frozen=True):
    kind: Literal["nudge"] = "nudge"
    why: Literal["reminder", "escalation", "nobody_can_approve", "stuck", "still_open"]
    line: str
    people: list[str]
    barred: list[str] = []
    """Those whose approval it needs, but who took part in asking."""
    card_in: tuple[str, str] | None = None
    """The channel and thread of its card, if that is another thread."""


class MovedOn(BaseModel, frozen=True):
    """Left in a DM's thread when its run goes on under another message."""

    kind: Literal["moved_on"] = "moved_on"
    channel: str
    thread_ts: str


class Announcement(BaseModel, frozen=True):
    """An admin's change, posted at the top level of a channel."""

    kind: Literal["announcement"] = "announcement"
    by: str
    text: str
    """Follows their name. `{people}` in it stands for `people`."""
    people: list[str] = []


class Alert(BaseModel, frozen=True):
    """News at the top level. In its text, `{people}` and `{channel}` stand for those."""

    kind: Literal["alert"] = "alert"
    text: str
    channel: str
    people: list[str] = []
    quote: str = ""
    thread_ts: str | None = None
    """The thread in `channel` that it is about."""


class Opening(BaseModel, frozen=True):
    """The root of a scheduled run's thread."""

    kind: Literal["opening"] = "opening"
    schedule_id: str
    prompt: str
    timing: str
    creators: list[str]


class ClientOpening(BaseModel, frozen=True):
    """The root under which another program's request has its card."""

    kind: Literal["client_opening"] = "client_opening"
    client: str
    line: str
    is_approved: bool = False
    outcome: CallState = CallState.PENDING


class Progress(BaseModel, frozen=True):
    """Stands only while a run works, and only if that takes a while."""

    kind: Literal["progress"] = "progress"
    run_id: str
    activity: str
    actions: int
    plan: list[str] = []
    steps_done: int = 0
    is_over: Annotated[
        bool,
        BeforeValidator(bool),
        Field(validation_alias=AliasChoices("is_over", "stop_reason")),  # As 0.1.0 stored it.
    ] = False


class TraceLine(BaseModel, frozen=True):
    label: str
    """THINK, ACT, OBSERVE, RESPOND, CHECK, COMPACT, or the name of a transition."""
    text: str
    seconds: float
    """Since the run started."""
    tokens: tuple[int, int] | None = None
    """In and out."""


class Trace(BaseModel, frozen=True):
    kind: Literal["trace"] = "trace"
    lines: list[TraceLine]


class HandOver(BaseModel, frozen=True):
    """A copy of an escalation, for someone who cannot see its thread."""

    kind: Literal["hand_over"] = "hand_over"
    starter: str
    channel: str
    request: str
    reason: str
    state: WorkingState


class Remark(Forwardable, frozen=True):
    kind: Literal["finding"] = "finding"
    markdown: str


class SharedFile(Forwardable, frozen=True):
    kind: Literal["shared_file"] = "shared_file"
    blob: str
    name: str
    title: str


class FileProblem(Forwardable, frozen=True):
    """Why a file could not be read or posted. The name and the reason are plain text."""

    kind: Literal["file_problem"] = "file_problem"
    name: str
    why: str
    attempt: Literal["read", "post"] = "read"


class UnknownOutcome(Forwardable, frozen=True):
    kind: Literal["unknown_outcome"] = "unknown_outcome"
    line: str
    why: str
    call_id: str | None = None
    happened: bool | None = None
    checked_by: str | None = None
    """Who said so. Nobody, if the tool reported late."""


class LateResult(Forwardable, frozen=True):
    kind: Literal["late_result"] = "late_result"
    line: str
    succeeded: bool
    is_job: bool = False
    """Then a failure is no promise that nothing changed."""


class JobNews(Forwardable, frozen=True):
    """A job or a timer, from when it starts until it has ended."""

    kind: Literal["job"] = "job"
    line: str
    message: str
    ends_at: datetime
    is_timer: bool
    is_undo: bool = False
    client: str | None = None
    """The program that does the work. Then `message` is its report, once it has made one."""
    is_unwanted: bool = False
    outcome: CallState = CallState.UNDER_WAY


class SignInOffer(BaseModel, frozen=True):
    """Asks someone to connect an account or to open a page. The copy in the thread has no link."""

    kind: Literal["sign_in"] = "sign_in"
    wait_id: str
    line: str
    service: str
    person: str
    """Empty if it is for the admins."""
    channel: str
    thread_ts: str | None
    url: str = ""
    server_says: str | None = None
    """Set if the page is the server's, and not ours."""
    is_again: bool = False
    """They had connected before, but that has lapsed or gives too few rights."""
    standing: Standing = Standing()


class ResultToShare(BaseModel, frozen=True):
    """A result from someone's own account, for them to share or not. The thread's copy is empty."""

    kind: Literal["result_to_share"] = "result_to_share"
    wait_id: str
    line: str
    service: str
    owner: str
    channel: str
    thread_ts: str | None
    text: str = ""
    files: list[SharedFile] = []
    standing: Standing = Standing()


class PrivateResult(BaseModel, frozen=True):
    """Its text is erased as soon as it has been posted, or given up."""

    kind: Literal["private"] = "private"
    line: str
    text: str
    to: str
    channel: str
    thread_ts: str | None


class UndoNews(Forwardable, frozen=True):
    """What came of taking a call back."""

    kind: Literal["undo"] = "undo"
    call_id: str
    line: str
    state: UndoState
    """POSSIBLE if someone's try did not work."""
    starter: str
    by: str | None = None
    """Nobody, if its time had come."""
    by_hand: bool = False
    why: str = ""
    people: list[str] = []
    """Who has to see to it, if it is overdue."""
    until: datetime | None = None
    """When the call that covers it ends."""
    failures: int = 0
    is_over: bool = False
    """A later message has taken its place."""


class UndoOffer(BaseModel, frozen=True):
    call_id: str
    state: UndoState
    due_at: datetime | None


class ReceiptItem(BaseModel, frozen=True):
    tool: str
    line: str
    is_read: bool
    outcome: CallState
    decided_by: list[str]
    by_grant: bool = False
    edited_by: str | None = None
    asked_by: list[str] = []
    reason: str = ""
    """Why it was refused, or else the name and reason of the rule that it met."""
    may_have_acted: bool = False
    """It failed by its server's report, which is no promise that nothing changed."""
    is_job: bool = False
    happened: bool | None = None
    undo: UndoOffer | None = None
    count: int = 1
    """It stands for so many calls of one tool that ended alike."""


class Summary(Forwardable, frozen=True):
    kind: Literal["summary"] = "summary"
    stop_reason: StopReason
    markdown: str
    """The answer if the run is done, and otherwise any unfinished text."""
    detail: str
    stopped_by: str | None
    receipt: list[ReceiptItem]
    wait_id: str | None
    """Set if Continue, or after an expiry Ask again, is offered."""
    starter: str
    handed_to: list[str] = []
    state: WorkingState | None = None
    standing: Standing = Standing()


class Hint(Forwardable, frozen=True):
    """A private note, which in a DM is a post. `{people}` in the text stands for `people`."""

    kind: Literal["hint"] = "hint"
    to: str
    text: str
    people: list[str]
    state: WorkingState | None = None


class Seen(BaseModel, frozen=True):
    kind: Literal["seen"] = "seen"
    ts: str


class Status(BaseModel, frozen=True):
    kind: Literal["status"] = "status"
    status: RunStatus
    title: str


class SecondLook(BaseModel, frozen=True):
    """Shows nothing. When it falls due, what was in doubt is shown afresh, without any twin."""

    kind: Literal["second_look"] = "second_look"
    item_id: int


Post = (
    Question
    | ApprovalRequest
    | CardGroup
    | Nudge
    | MovedOn
    | Announcement
    | Alert
    | Opening
    | ClientOpening
    | Progress
    | Trace
    | HandOver
    | Remark
    | SharedFile
    | FileProblem
    | UnknownOutcome
    | LateResult
    | JobNews
    | ResultToShare
    | PrivateResult
    | SignInOffer
    | UndoNews
    | Summary
)
"""Notices that become messages in the thread, in order."""

Notice = Post | Hint | Seen | Status | SecondLook
NOTICE: TypeAdapter[Notice] = TypeAdapter(Annotated[Notice, Field(discriminator="kind")])
