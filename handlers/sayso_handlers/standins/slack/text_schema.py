"""What every Block Kit shape is built from."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

Id = Annotated[str, Field(min_length=1, max_length=255)]
Filled = Annotated[str, Field(min_length=1)]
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
