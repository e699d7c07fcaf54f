"""The shape and size of each supported block. Anything not described here is refused."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .element_schema import Accessory, Element, ImageElement, InputElement
from .rich_text_schema import RichPart
from .text_schema import Id, Mrkdwn, PlainText, Shape, TextObject

Caption = Annotated[PlainText, Field(max_length=2000)]
ViewLabel = Annotated[PlainText, Field(max_length=24)]
SectionField = Annotated[TextObject, Field(max_length=2000)]


class BlockShape(Shape):
    block_id: Id | None = None


class Section(BlockShape):
    type: Literal["section"]
    text: Annotated[TextObject, Field(max_length=3000)] | None = None
    fields: Annotated[list[SectionField], Field(min_length=1, max_length=10)] | None = None
    accessory: Accessory | None = None
    expand: bool | None = None

    @model_validator(mode="after")
    def say_something(self) -> Self:
        if not (self.text or self.fields):
            raise ValueError("a section needs text or fields")
        return self


class Header(BlockShape):
    type: Literal["header"]
    text: Annotated[PlainText, Field(max_length=150)]


class Divider(BlockShape):
    type: Literal["divider"]


class Context(BlockShape):
    type: Literal["context"]
    elements: Annotated[
        list[Annotated[PlainText | Mrkdwn | ImageElement, Field(discriminator="type")]],
        Field(min_length=1, max_length=10),
    ]

    @model_validator(mode="after")
    def keep_texts_short(self) -> Self:
        if any(len(part) > 3000 for part in self.elements if not isinstance(part, ImageElement)):
            raise ValueError("a text may have at most 3000 characters")
        return self


class Actions(BlockShape):
    type: Literal["actions"]
    elements: Annotated[list[Element], Field(min_length=1, max_length=25)]


class Markdown(BlockShape):
    type: Literal["markdown"]
    text: Annotated[str, Field(pattern=r"\S")]


class RichText(BlockShape):
    type: Literal["rich_text"]
    elements: Annotated[list[RichPart], Field(min_length=1)]


class TaskCard(BlockShape):
    type: Literal["task_card"]
    task_id: Id
    title: Annotated[str, Field(min_length=1, max_length=256)]
    status: Literal["pending", "in_progress", "complete", "error"]


class PlanBlock(BlockShape):
    type: Literal["plan"]
    title: Annotated[str, Field(min_length=1, max_length=256)]
    tasks: Annotated[list[TaskCard], Field(min_length=1, max_length=50)]


class RawText(Shape):
    type: Literal["raw_text"]
    text: Annotated[str, Field(min_length=1)]


class ColumnSettings(Shape):
    align: Literal["left", "center", "right"] = "left"
    is_wrapped: bool = False


class TableBlock(BlockShape):
    type: Literal["table"]
    rows: Annotated[
        list[list[Annotated[RawText | RichText, Field(discriminator="type")]]], Field(min_length=1)
    ]
    column_settings: list[ColumnSettings] = Field(default_factory=list)


class ImageBlock(BlockShape, ImageElement):
    title: Caption | None = None


class InputBlock(BlockShape):
    type: Literal["input"]
    label: Caption
    element: InputElement
    hint: Caption | None = None
    optional: bool | None = None
    dispatch_action: bool | None = None


# Markdown, plans and tables are for messages only.
ViewBlock = Section | Header | Divider | Context | Actions | RichText | ImageBlock | InputBlock
AnyBlock = Annotated[
    ViewBlock | Markdown | PlanBlock | TaskCard | TableBlock, Field(discriminator="type")
]


class BlockList(Shape):
    blocks: list[AnyBlock]


class View(Shape):
    blocks: Annotated[
        list[Annotated[ViewBlock, Field(discriminator="type")]], Field(max_length=100)
    ]
    private_metadata: Annotated[str, Field(max_length=3000)] = ""
    callback_id: Annotated[str, Field(max_length=255)] = ""
    external_id: Annotated[str, Field(max_length=255)] = ""


class HomeView(View):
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
        if not self.submit and any(isinstance(block, InputBlock) for block in self.blocks):
            raise ValueError("a modal with input blocks needs a submit")
        return self
