"""The shape and size of each supported block. Anything not described here is refused."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

Id = Annotated[str, Field(min_length=1, max_length=255)]
Filled = Annotated[str, Field(min_length=1)]
Url = Annotated[str, Field(min_length=1, max_length=3000)]
UserId = Annotated[str, Field(pattern=r"^[UW][A-Z0-9]+$")]
Border = Literal[0, 1]


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @field_validator("*")
    @classmethod
    def refuse_null(cls, value: object) -> object:
        if value is None:
            raise ValueError("must be left out, not null")
        return value


class TextObject(Shape):
    text: Filled

    def __len__(self) -> int:
        """Lets each place that holds a text object set its own `max_length`."""
        return len(self.text)


class PlainText(TextObject):
    type: Literal["plain_text"]
    emoji: bool | None = None


class Mrkdwn(TextObject):
    type: Literal["mrkdwn"]
    verbatim: bool | None = None


Text = Annotated[PlainText | Mrkdwn, Field(discriminator="type")]


class Confirm(Shape):
    title: Annotated[PlainText, Field(max_length=100)]
    text: Annotated[Text, Field(max_length=300)]
    confirm: Annotated[PlainText, Field(max_length=30)]
    deny: Annotated[PlainText, Field(max_length=30)]
    style: Literal["primary", "danger"] | None = None


class Control(Shape):
    action_id: Id | None = None
    confirm: Confirm | None = None


class Button(Control):
    type: Literal["button"]
    text: Annotated[PlainText, Field(max_length=75)]
    value: Annotated[Filled, Field(max_length=2000)] | None = None
    url: Url | None = None
    style: Literal["primary", "danger"] | None = None
    accessibility_label: Annotated[Filled, Field(max_length=75)] | None = None


class Option(Shape):
    text: Annotated[Text, Field(max_length=75)]
    value: Annotated[Filled, Field(max_length=150)]
    description: Annotated[Text, Field(max_length=75)] | None = None


class Choice(Control):
    options: list[Option]
    initial_option: Option | None = None
    focus_on_load: bool | None = None

    @model_validator(mode="after")
    def start_on_an_offered_option(self) -> Self:
        if self.initial_option and self.initial_option not in self.options:
            raise ValueError("initial_option must be one of the options")
        return self


class RadioButtons(Choice):
    type: Literal["radio_buttons"]
    options: Annotated[list[Option], Field(min_length=1, max_length=10)]


class StaticSelect(Choice):
    type: Literal["static_select"]
    options: Annotated[list[Option], Field(min_length=1, max_length=100)]
    placeholder: Annotated[PlainText, Field(max_length=150)] | None = None

    @model_validator(mode="after")
    def offer_plain_text(self) -> Self:
        if any(isinstance(option.text, Mrkdwn) for option in self.options):
            raise ValueError("the options of a select must be plain_text")
        return self


Element = Annotated[Button | RadioButtons | StaticSelect, Field(discriminator="type")]


class Styled(Shape):
    style: dict[Literal["bold", "italic", "strike", "underline", "code"], bool] | None = None


class Words(Styled):
    type: Literal["text"]
    text: Filled


class Link(Styled):
    type: Literal["link"]
    url: Url
    text: Filled | None = None
    unsafe: bool | None = None


class Emoji(Styled):
    type: Literal["emoji"]
    name: Filled
    unicode: Filled | None = None


class UserMention(Styled):
    type: Literal["user"]
    user_id: UserId


class GroupMention(Styled):
    type: Literal["usergroup"]
    usergroup_id: Filled


class ChannelMention(Styled):
    type: Literal["channel"]
    channel_id: Filled


class Broadcast(Styled):
    type: Literal["broadcast"]
    range: Literal["here", "channel", "everyone"]


class Date(Styled):
    type: Literal["date"]
    timestamp: int
    format: Filled
    url: Url | None = None
    fallback: Filled | None = None


Inline = Annotated[
    Words | Link | Emoji | UserMention | GroupMention | ChannelMention | Broadcast | Date,
    Field(discriminator="type"),
]


class RichSection(Shape):
    type: Literal["rich_text_section"]
    elements: Annotated[list[Inline], Field(min_length=1)]


class RichQuote(Shape):
    type: Literal["rich_text_quote"]
    elements: Annotated[list[Inline], Field(min_length=1)]
    border: Border | None = None


class RichPreformatted(Shape):
    type: Literal["rich_text_preformatted"]
    elements: Annotated[
        list[Annotated[Words | Link, Field(discriminator="type")]], Field(min_length=1)
    ]
    border: Border | None = None
    language: Filled | None = None


class RichList(Shape):
    type: Literal["rich_text_list"]
    style: Literal["bullet", "ordered"]
    elements: Annotated[list[RichSection], Field(min_length=1)]
    indent: Annotated[int, Field(ge=0, le=8)] | None = None
    offset: Annotated[int, Field(ge=0)] | None = None
    border: Border | None = None


RichPart = Annotated[
    RichSection | RichQuote | RichPreformatted | RichList, Field(discriminator="type")
]
SectionField = Annotated[Text, Field(max_length=2000)]


class Block(Shape):
    block_id: Id | None = None


class Section(Block):
    type: Literal["section"]
    text: Annotated[Text, Field(max_length=3000)] | None = None
    fields: Annotated[list[SectionField], Field(min_length=1, max_length=10)] | None = None
    accessory: Element | None = None
    expand: bool | None = None

    @model_validator(mode="after")
    def say_something(self) -> Self:
        if not (self.text or self.fields):
            raise ValueError("a section needs text or fields")
        return self


class Header(Block):
    type: Literal["header"]
    text: Annotated[PlainText, Field(max_length=150)]


class Divider(Block):
    type: Literal["divider"]


class Context(Block):
    type: Literal["context"]
    elements: Annotated[
        list[Annotated[Text, Field(max_length=3000)]], Field(min_length=1, max_length=10)
    ]


class Actions(Block):
    type: Literal["actions"]
    elements: Annotated[list[Element], Field(min_length=1, max_length=25)]


class Markdown(Block):
    type: Literal["markdown"]
    text: Annotated[str, Field(pattern=r"\S")]


class RichText(Block):
    type: Literal["rich_text"]
    elements: Annotated[list[RichPart], Field(min_length=1)]


AnyBlock = Annotated[
    Section | Header | Divider | Context | Actions | Markdown | RichText,
    Field(discriminator="type"),
]


class Layout(Shape):
    blocks: list[AnyBlock]
