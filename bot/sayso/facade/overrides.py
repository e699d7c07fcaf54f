"""What admins have changed from inside Slack, for the commands that explain the policy."""

from sayso.facade.conversations import open_front_door
from sayso.settings import Settings
from sayso.store.admin import Overrides, read_all
from sayso.store.tables import EVERYWHERE

__all__ = ["EVERYWHERE", "Overrides", "read_overrides"]


async def read_overrides(settings: Settings) -> Overrides:
    """It makes no database where there is none."""
    if settings.env.lacks_database:
        return Overrides()
    async with open_front_door(settings) as door:
        return await door.database.transact(read_all)
