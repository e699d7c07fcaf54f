"""One page of a long list."""

from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    SIZE: ClassVar[int] = 10
    lines: list[T]
    number: int
    total: int


def window(number: int, total: int) -> tuple[int, slice]:
    """The nearest page that exists, and its place in the list."""
    number = max(0, min(number, (total - 1) // Page.SIZE))
    return number, slice(number * Page.SIZE, (number + 1) * Page.SIZE)
