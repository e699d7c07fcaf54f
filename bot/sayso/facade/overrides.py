"""What admins have changed from inside Slack, for the commands that explain the policy."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlmodel import select

from sayso.facade.conversations import open_front_door
from sayso.settings import Changes, Settings
from sayso.store.engine.database import Transaction
from sayso.store.tables import EVERYWHERE, ChannelChange

__all__ = ["EVERYWHERE", "Overrides", "read_overrides"]


@dataclass(frozen=True)
class Overrides:
    changes: Mapping[str, Changes] = field(default_factory=dict)
    """By channel id."""
    paused: tuple[str, ...] = ()
    """Channel ids, or EVERYWHERE."""


async def read_overrides(settings: Settings) -> Overrides:
    """It makes no database where there is none."""
    if (file := settings.env.database_file) and not file.exists():
        return Overrides()
    async with open_front_door(settings) as door:
        return await door.database.transact(_read)


def _read(tx: Transaction) -> Overrides:
    rows = tx.exec(select(ChannelChange).order_by(ChannelChange.channel)).all()
    changes = {row.channel: Changes.model_validate(row.changes) for row in rows}
    return Overrides(
        {channel: each for channel, each in changes.items() if each != Changes()},
        tuple(row.channel for row in rows if row.paused),
    )
