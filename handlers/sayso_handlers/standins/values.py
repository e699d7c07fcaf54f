"""What both stand-ins' requests are made of."""

from typing import Annotated, Any

from pydantic import Field

Json = dict[str, Any]
Filled = Annotated[str, Field(min_length=1)]
