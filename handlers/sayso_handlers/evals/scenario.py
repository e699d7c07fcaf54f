"""Every key of a scenario file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import to_jsonable_python

from sayso.domain.transitions import StopReason, Transition
from sayso.facade.policy import Opinion
from sayso.settings import Conduct
from sayso.settings.values import Members, OneOrMore
from sayso_tools.support.config import Seconds, Table, Text

_MEMBERS: TypeAdapter[tuple[str, ...]] = TypeAdapter(Members)


def _member(written: str) -> str:
    try:
        return _MEMBERS.validate_python(written)[0]
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _ending(word: str) -> str:
    if word not in (*StopReason, WAITING):
        raise ValueError(f"expected one of {', '.join(StopReason)} or {WAITING}")
    return word


def _beside_the_scenario(written: Path, info: ValidationInfo) -> Path:
    file = Path((info.context or {}).get("folder", ""), written)
    if not file.is_file():
        raise ValueError(f"there is no file {file}")
    return file


WAITING = "waiting"
"""In place of a stop reason: the run is left with an open card or question."""

Member = Annotated[str, AfterValidator(_member)]
JsonTable = Annotated[Mapping[str, Any], AfterValidator(to_jsonable_python)]  # TOML also has dates.
Words = Annotated[tuple[Text, ...], OneOrMore]
VerdictWord = Literal["accept", "patch", "replan", "ask", "escalate"]


class ScriptedCall(Table):
    tool: Text
    arguments: JsonTable = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _a_name_alone(cls, value: object) -> object:
        return {"tool": value} if isinstance(value, str) else value

    def covers(self, call: "ScriptedCall") -> bool:
        return self.tool == call.tool and _is_subset(self.arguments, call.arguments)


def _is_subset(part: object, whole: object) -> bool:
    if isinstance(part, Mapping) and isinstance(whole, Mapping):
        return all(key in whole and _is_subset(value, whole[key]) for key, value in part.items())
    return part == whole


Calls = Annotated[tuple[ScriptedCall, ...], OneOrMore]


class Canned(ScriptedCall):
    result: Any = None
    error: Text | None = None

    @model_validator(mode="after")
    def _has_one_outcome(self) -> Self:
        if (self.result is None) == (self.error is None):
            raise ValueError("give either `result` or `error`")
        return self


class ScenarioRequest(Table):
    text: Text
    channel: Text | None = None
    person: Member = "U0SOMEONE"
    app: Annotated[Text, AfterValidator(str.upper)] | None = None
    """It posts the text in the person's place, which sets off its trigger."""
    file: Annotated[Path, Field(strict=False), AfterValidator(_beside_the_scenario)] | None = None


class PersonMove(Table):
    """What a person does once the run has paused or finished."""

    person: Member | None = None
    say: Text | None = None
    click: Literal["approve", "leave_out_exceptions", "deny", "stop", "continue"] | None = None
    choose: Text | None = None
    edit: JsonTable | None = None
    reason: str = ""
    refused: bool = False

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if [self.say, self.click, self.choose, self.edit].count(None) != 3:
            raise ValueError("give one of `say`, `click`, `choose` and `edit`")
        return self


class ScriptedTurn(Table):
    text: Text | None = None
    calls: Calls = ()
    refuse: bool = False
    error: Annotated[int, Field(ge=400, le=599)] | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if bool(self.text or self.calls) + self.refuse + bool(self.error) != 1:
            raise ValueError("give `text` or `calls` or both, or else `refuse` or `error`")
        return self


class ScriptedReview(Table):
    verdict: VerdictWord = "accept"
    reason: str = "It is scripted."
    confidence: Annotated[float, Field(ge=0, le=1)] = 1
    step: int = 0

    def as_json(self) -> str:
        return Opinion(**self.model_dump()).model_dump_json()


class ModelScript(Table):
    only: bool = False
    turns: tuple[ScriptedTurn, ...] = ()
    reviews: tuple[ScriptedReview, ...] = ()
    judgments: tuple[JsonTable, ...] = ()


class ScenarioSettings(Conduct):
    approval_timeout: Seconds | None = None


class Expect(Table):
    stop_reason: Annotated[str, AfterValidator(_ending)] = StopReason.DONE
    calls: Calls = ()
    never: Calls = ()
    cards: Words | None = None
    transitions: Annotated[tuple[Transition, ...], OneOrMore] = ()
    answer: Words = ()
    verdicts: Annotated[tuple[VerdictWord, ...], OneOrMore] = ()


class Scenario(Table):
    about: str = ""
    timeout: Seconds = 120.0
    request: ScenarioRequest
    groups: Mapping[Member, Members] = Field(default_factory=dict)
    agent: ScenarioSettings = ScenarioSettings()
    results: tuple[Canned, ...] = ()
    then: tuple[PersonMove, ...] = ()
    script: ModelScript | None = None
    expect: Expect = Expect()
