"""What policy makes of the rows of a `for_each`. It is stored: add fields only with defaults."""

from pydantic import BaseModel


class RowGroup(BaseModel, frozen=True):
    """Rows that meet the same rule, and need the same signers."""

    demands: list[list[tuple[list[str], int]]]
    """The members and quorum of each panel."""
    barred: list[str]
    owner: str | None = None
    """Who has to consent to the use of their account, beside those."""
    rule_key: str
    rule: str
    """Why they ask, in words."""
    count: int

    @property
    def needs_nobody(self) -> bool:
        return not (self.demands or self.owner)

    @property
    def members(self) -> list[str]:
        named = (each for demand in self.demands for members, _ in demand for each in members)
        able = [member for member in named if member not in self.barred]
        return [*dict.fromkeys(filter(None, [*able, self.owner]))]


class SomeRows(BaseModel, frozen=True):
    count: int = 0
    examples: list[tuple[int, str]] = []
    """The number of each, and what there is to say of it."""


class RowSums(BaseModel, frozen=True):
    count: int
    sums: list[tuple[str, str]]
    """By label."""


class Survey(BaseModel, frozen=True):
    """An *exception* is a row that could run, but is a duplicate or outside the usual group."""

    size: int
    groups: list[RowGroup]
    usual: int
    """Which group the card asks for."""
    runnable: RowSums
    ordinary: RowSums
    """The same, without the exceptions."""
    largest: SomeRows
    duplicates: SomeRows
    unusual: SomeRows
    invalid: SomeRows
    refused: SomeRows
    warnings: list[str]
    lasts: tuple[float, float] | None
    """The shortest and the longest time after which a row is undone."""
    timeout: float
    needs_card: bool
    file: str = ""
    """The blob that holds every row."""

    @property
    def has_exceptions(self) -> bool:
        return self.ordinary.count < self.runnable.count
