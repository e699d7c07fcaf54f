"""Why a call ran, asked or was refused. These are stored: add fields only with defaults."""

from typing import Literal

from pydantic import BaseModel


class Grounds(BaseModel, frozen=True):
    """What policy decided for a call. It holds none of its words, so it outlives a purge."""

    decision: Literal["run", "ask", "refuse"]
    mode: str
    source: str | None = None
    """Where the mode was set: a table of the config, a rule's place, "ceiling" or "Slack"."""
    entry: str | None = None
    """The name or pattern in that table."""
    rule: str | None = None
    """The name of the rule that matched, or else its place in the config."""
    is_named: bool = False
    reason: str | None = None
    """The rule's own."""
    refusal: str | None = None
    guard: str | None = None
    """Why `guarded` asks: "destructive", "no_target" or "unvouched"."""
    totals: dict[str, str] = {}
    """Those that the rule read, as exact decimals."""
    approvers: list[str] = []
    panels: list[tuple[list[str], int]] = []
    """Who had to sign: so many people from each list."""
    must_ask: bool = False
    """The tool, a review or an earlier attempt wanted approval, whatever the mode."""
    shadow: "Grounds | None" = None
    """What the shadow rules would have made of it, if that is something else."""
    config: str = ""
    """The config's digest."""

    @property
    def rule_in_words(self) -> str:
        """Empty unless its author gave it a name or a reason."""
        name = f"Rule {self.rule}" if self.is_named else ""
        return ": ".join(filter(None, [name, self.reason]))


class OriginMark(BaseModel, frozen=True):
    """Where one target, link or address on a card came from."""

    argument: str
    value: str
    source: str
    """A passage's source, "earlier" for words that no longer vouch, "default" or "model"."""
    tool: str = ""
    is_vouched: bool = False
