"""What comes of trying to read a column's values as one type."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reading:
    type: str
    spellings: dict[str, str] = field(default_factory=dict)
    """The values that SQL spells in another way."""
    notes: list[str] = field(default_factory=list)


class Unclear(Exception):
    """To pick a reading would be a guess. The message follows "kept as text, since"."""
