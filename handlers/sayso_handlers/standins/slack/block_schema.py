"""The shape and size of each supported block. Anything not described here is refused."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .element_schema import Accessory, Element, Image, InputElement
from .rich_text_schema import RichPart
from .text_schema import Id, Mrkdwn, PlainText, Shape, Text

Caption = Annotated[PlainText, Field(max_length=2000)]
ViewLabel = Annotated[PlainText, Field(max_length=24)]
SectionField = Annotated[Text, Field(max_length=2000)]


class Block(Shape):
    block_id: Id | None = None


class Section(Block):
    type: Literal["section"]
    text: Annotated[Text, Field(max_length=3000)] | None = None
    fields: Annotated[list[SectionField], Field(min_length=1, max_length=10)] | None = None
    accessory: Accessory | None = None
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
        list[Annotated[PlainText | Mrkdwn | Image, Field(discriminator="type")]],
        Field(min_length=1, max_length=10),
    ]

    @model_validator(mode="after")
    def keep_texts_short(self) -> Self:
        if any(len(part) > 3000 for part in self.elements if not isinstance(part, Image)):
            raise ValueError("a text may have at most 3000 characters")
        return self


class Actions(Block):
    type: Literal["actions"]
    elements: Annotated[list[Element], Field(min_length=1, max_length=25)]


class Markdown(Block):
    type: Literal["markdown"]
    text: Annotated[str, Field(pattern=r"\S")]


class RichText(Block):
    type: Literal["rich_text"]
    elements: Annotated[list[RichPart], Field(min_length=1)]


class ImageBlock(Block, Image):
    title: Caption | None = None


class Input(Block):
    type: Literal["input"]
    label: Caption
    element: InputElement
    hint: Caption | None = None
    optional: bool | None = None
    dispatch_action: bool | None = None


# Markdown blocks are for messages only.
ViewBlock = Section | Header | Divider | Context | Actions | RichText | ImageBlock | Input
AnyBlock = Annotated[ViewBlock | Markdown, Field(discriminator="type")]


class Layout(Shape):
    blocks: list[AnyBlock]


class View(Shape):
    blocks: Annotated[
        list[Annotated[ViewBlock, Field(discriminator="type")]], Field(max_length=100)
    ]
    private_metadata: Annotated[str, Field(max_length=3000)] = ""
    callback_id: Annotated[str, Field(max_length=255)] = ""
    external_id: Annotated[str, Field(max_length=255)] = ""


class Home(View):
    type: Literal["home"]


class Modal(View):
    type: Literal["modal"]
    title: ViewLabel
    submit: ViewLabel | None = None
    close: ViewLabel | None = None
    clear_on_close: bool = False
    notify_on_close: bool = False

    @model_validator(mode="after")
    def let_inputs_be_submitted(self) -> Self:
        if not self.submit and any(isinstance(block, Input) for block in self.blocks):
            raise ValueError("a modal with input blocks needs a submit")
        return self
