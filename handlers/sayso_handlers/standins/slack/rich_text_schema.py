"""The parts of a rich text block."""

from typing import Annotated, Literal

from pydantic import Field

from sayso_handlers.standins.values import Filled

from .text_schema import Shape, Url, UserId

Border = Literal[0, 1]


class Styled(Shape):
    style: dict[Literal["bold", "italic", "strike", "underline", "code"], bool] | None = None


class TextSpan(Styled):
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
    TextSpan | Link | Emoji | UserMention | GroupMention | ChannelMention | Broadcast | Date,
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
        list[Annotated[TextSpan | Link, Field(discriminator="type")]], Field(min_length=1)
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
