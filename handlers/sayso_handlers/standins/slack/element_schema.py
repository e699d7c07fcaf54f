"""The shape and size of each supported element."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from sayso_handlers.standins.values import Filled

from .text_schema import Id, PlainText, Shape, TextObject, Url, UserId

MAX_TYPED_TEXT = 3000
NUMBER = r"^-?([0-9]+(\.[0-9]+)?|\.[0-9]+)$"


def real_day(text: str) -> str:
    if date.fromisoformat(text).isoformat() != text:
        raise ValueError("a date must be written YYYY-MM-DD")
    return text


NumberText = Annotated[str, Field(pattern=NUMBER)]
Label = Annotated[PlainText, Field(max_length=75)]
Placeholder = Annotated[PlainText, Field(max_length=150)]


class ConfirmDialog(Shape):
    title: Annotated[PlainText, Field(max_length=100)]
    text: Annotated[TextObject, Field(max_length=300)]
    confirm: Annotated[PlainText, Field(max_length=30)]
    deny: Annotated[PlainText, Field(max_length=30)]
    style: Literal["primary", "danger"] | None = None


class Control(Shape):
    action_id: Id | None = None
    confirm: ConfirmDialog | None = None


class Button(Control):
    type: Literal["button"]
    text: Annotated[PlainText, Field(max_length=75)]
    value: Annotated[Filled, Field(max_length=2000)] | None = None
    url: Url | None = None
    style: Literal["primary", "danger"] | None = None
    accessibility_label: Annotated[Filled, Field(max_length=75)] | None = None


class Option(Shape):
    text: Annotated[TextObject, Field(max_length=75)]
    value: Annotated[Filled, Field(max_length=150)]
    description: Annotated[TextObject, Field(max_length=75)] | None = None


class MenuOption(Option):
    text: Label
    description: Label | None = None


class OverflowOption(MenuOption):
    url: Url | None = None


class OptionGroup(Shape):
    label: Label
    options: Annotated[list[MenuOption], Field(min_length=1, max_length=100)]


class Menu(Shape):
    """Also the shape of the app's answer to a `block_suggestion`."""

    options: Annotated[list[MenuOption], Field(max_length=100)] | None = None
    option_groups: Annotated[list[OptionGroup], Field(max_length=100)] | None = None

    @model_validator(mode="after")
    def list_options_one_way(self) -> Self:
        if (self.options is None) == (self.option_groups is None):
            raise ValueError("give either options or option_groups")
        return self

    def offered(self) -> list[MenuOption]:
        return self.options or [o for group in self.option_groups or [] for o in group.options]


def _check_offer(offered: Sequence[Option], initial: Sequence[Option | None] | None) -> None:
    if not offered:
        raise ValueError("there must be at least one option")
    if any(option and option not in offered for option in initial or []):
        raise ValueError("an initial_option must be one of the options")


class Overflow(Control):
    type: Literal["overflow"]
    options: Annotated[list[OverflowOption], Field(min_length=1, max_length=5)]


class Focusable(Control):
    focus_on_load: bool | None = None


class RadioButtons(Focusable):
    type: Literal["radio_buttons"]
    options: Annotated[list[Option], Field(max_length=10)]
    initial_option: Option | None = None

    @model_validator(mode="after")
    def start_on_an_offered_option(self) -> Self:
        _check_offer(self.options, [self.initial_option])
        return self


class Checkboxes(Focusable):
    type: Literal["checkboxes"]
    options: Annotated[list[Option], Field(max_length=10)]
    initial_options: Annotated[list[Option], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def start_on_offered_options(self) -> Self:
        _check_offer(self.options, self.initial_options)
        return self


class Picker(Focusable):
    placeholder: Placeholder | None = None


class MultiPicker(Picker):
    max_selected_items: Annotated[int, Field(ge=1)] | None = None


class StaticSelect(Picker, Menu):
    type: Literal["static_select"]
    initial_option: MenuOption | None = None

    @model_validator(mode="after")
    def start_on_an_offered_option(self) -> Self:
        _check_offer(self.offered(), [self.initial_option])
        return self


class MultiStaticSelect(MultiPicker, Menu):
    type: Literal["multi_static_select"]
    initial_options: Annotated[list[MenuOption], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def start_on_offered_options(self) -> Self:
        _check_offer(self.offered(), self.initial_options)
        return self


class ExternalSelect(Picker):
    type: Literal["external_select"]
    initial_option: MenuOption | None = None
    min_query_length: Annotated[int, Field(ge=0)] | None = None


class UsersSelect(Picker):
    type: Literal["users_select"]
    initial_user: UserId | None = None


class MultiUsersSelect(MultiPicker):
    type: Literal["multi_users_select"]
    initial_users: list[UserId] | None = None


class ConversationFilter(Shape):
    include: (
        Annotated[list[Literal["im", "mpim", "private", "public"]], Field(min_length=1)] | None
    ) = None
    exclude_external_shared_channels: bool | None = None
    exclude_bot_users: bool | None = None


class ConversationsSelect(Picker):
    type: Literal["conversations_select"]
    initial_conversation: Annotated[str, Field(pattern=r"^[CDGUW][A-Z0-9]+$")] | None = None
    filter: ConversationFilter | None = None


class DatePicker(Picker):
    type: Literal["datepicker"]
    initial_date: Annotated[str, AfterValidator(real_day)] | None = None


class DispatchConfig(Shape):
    trigger_actions_on: Annotated[
        list[Literal["on_enter_pressed", "on_character_entered"]], Field(min_length=1, max_length=2)
    ]


class TypedInput(Shape):
    action_id: Id | None = None
    placeholder: Placeholder | None = None
    focus_on_load: bool | None = None
    dispatch_action_config: DispatchConfig | None = None


class PlainTextInput(TypedInput):
    type: Literal["plain_text_input"]
    initial_value: Annotated[Filled, Field(max_length=MAX_TYPED_TEXT)] | None = None
    multiline: bool | None = None
    min_length: Annotated[int, Field(ge=0, le=MAX_TYPED_TEXT)] = 0
    max_length: Annotated[int, Field(ge=1, le=MAX_TYPED_TEXT)] = MAX_TYPED_TEXT

    @model_validator(mode="after")
    def leave_room(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError("min_length is over max_length")
        return self


class NumberInput(TypedInput):
    type: Literal["number_input"]
    is_decimal_allowed: bool
    initial_value: NumberText | None = None
    min_value: NumberText | None = None
    max_value: NumberText | None = None

    @model_validator(mode="after")
    def leave_room(self) -> Self:
        if Decimal(self.min_value or "-Infinity") > Decimal(self.max_value or "Infinity"):
            raise ValueError("min_value is over max_value")
        numbers = (self.initial_value, self.min_value, self.max_value)
        if not self.is_decimal_allowed and any("." in number for number in numbers if number):
            raise ValueError("a decimal needs is_decimal_allowed")
        return self


class ImageElement(Shape):
    type: Literal["image"]
    image_url: Annotated[Url, Field(pattern=r"^https?://")]
    alt_text: Annotated[Filled, Field(max_length=2000)]


Chooser = (
    RadioButtons
    | Checkboxes
    | StaticSelect
    | MultiStaticSelect
    | ExternalSelect
    | UsersSelect
    | MultiUsersSelect
    | ConversationsSelect
    | DatePicker
)
Element = Annotated[Button | Overflow | Chooser, Field(discriminator="type")]
Accessory = Annotated[Button | Overflow | Chooser | ImageElement, Field(discriminator="type")]
InputElement = Annotated[PlainTextInput | NumberInput | Chooser, Field(discriminator="type")]
