"""What every Block Kit shape is built from."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from sayso_handlers.standins.values import Filled

Id = Annotated[str, Field(min_length=1, max_length=255)]
Url = Annotated[str, Field(min_length=1, max_length=3000)]
UserId = Annotated[str, Field(pattern=r"^[UW][A-Z0-9]+$")]


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @field_validator("*")
    @classmethod
    def refuse_null(cls, value: object) -> object:
        if value is None:
            raise ValueError("must be left out, not null")
        return value


class TextBase(Shape):
    text: Filled

    def __len__(self) -> int:
        """Lets each place that holds a text object set its own `max_length`."""
        return len(self.text)


class PlainText(TextBase):
    type: Literal["plain_text"]
    emoji: bool | None = None


class Mrkdwn(TextBase):
    type: Literal["mrkdwn"]
    verbatim: bool | None = None


TextObject = Annotated[PlainText | Mrkdwn, Field(discriminator="type")]
