"""One call as one row of a report, for auditors and for the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sayso.domain.grounds import Grounds
from sayso.domain.transitions import CallState

WAITING = "waiting"
"""The outcome of a call whose card or question is open."""
OUTCOMES = (WAITING, *map(str, CallState))
PARTS = ("requesters", "acts_for", "signers", "denied_by", "edited_by", "granted_by")
_OF_GROUNDS = ("decision", "mode", "source", "rule", "reason", "guard")
COLUMNS = (
    *("call_id", "at", "channel", "channel_name", "tool", "risk", "summary"),
    *("outcome", "note", "happened", *PARTS, "approvers", *_OF_GROUNDS),
    *("shadow_decision", "shadow_rule", "config", "run_id", "step_of", "client", "client_reason"),
    "undoes",
)
"""Those that every row has."""
_SPREAD = {"totals": "totals", "arguments": "args"}


@dataclass(frozen=True, kw_only=True)
class ReportedCall:
    id: str
    at: datetime
    channel: str
    run_id: str
    step_of: str | None
    tool: str
    risk: str | None
    summary: str
    arguments: Mapping[str, Any]
    grounds: Grounds | None
    """None if policy never judged it, or an earlier release did."""
    outcome: str
    note: str
    """Why it did not run."""
    happened: bool | None
    parts: Mapping[str, Sequence[str]]
    """Who had each of the `PARTS` in it."""
    client: str | None = None
    client_reason: str | None = None
    undoes: str | None = None

    @property
    def people(self) -> list[str]:
        return [person for people in self.parts.values() for person in people]

    @property
    def approvers(self) -> list[str]:
        return self.grounds.approvers if self.grounds else []

    def row(self, names: Mapping[str, str]) -> dict[str, Any]:
        """`names` are those of people, groups and channels, as far as they are known."""

        def named(ids: Sequence[str]) -> list[str]:
            return [f"{names[each]} ({each})" if names.get(each) else each for each in ids]

        grounds = self.grounds.model_dump() if self.grounds else {}
        shadow = grounds.get("shadow") or {}
        return {
            "call_id": self.id,
            "at": self.at.astimezone(UTC).isoformat(timespec="seconds"),
            "channel": self.channel,
            "channel_name": names.get(self.channel) or self.channel,
            "tool": self.tool,
            "risk": self.risk,
            "summary": self.summary,
            "outcome": self.outcome,
            "note": self.note or None,
            "happened": self.happened,
            **{part: named(people) for part, people in self.parts.items()},
            "approvers": named(self.approvers),
            **{key: grounds.get(key) for key in _OF_GROUNDS},
            "shadow_decision": shadow.get("decision"),
            "shadow_rule": shadow.get("rule"),
            "config": grounds.get("config"),
            "run_id": self.run_id,
            "step_of": self.step_of,
            "client": self.client,
            "client_reason": self.client_reason,
            "undoes": self.undoes,
            "totals": shadow.get("totals", {}) | grounds.get("totals", {}),
            "arguments": dict(self.arguments),
        }


def as_columns(row: Mapping[str, Any]) -> dict[str, Any]:
    """Each total and argument gets a column. Its prefix keeps it clear of the fixed ones."""
    fixed = {
        key: "; ".join(value) if isinstance(value, list) else value
        for key, value in row.items()
        if key not in _SPREAD
    }
    return fixed | {
        f"{prefix}.{name}": value
        for key, prefix in _SPREAD.items()
        for name, value in row[key].items()
    }
