"""Following a channel to its new id, which a private one gets when it is shared."""

from sayso.facade.conversations import FrontDoor
from sayso.settings.channel_ids import id_before_sharing, id_once_shared
from sayso.store.engine.database import Transaction
from sayso.store.maintenance.moving import has_records, move_channel


class ChannelMoves:
    def __init__(self, door: FrontDoor) -> None:
        self._database = door.database
        self._known = door.database.moves
        self._met: set[str] = set()
        self.new_ids = self._known.new_ids
        """By old id. It is kept up to date."""

    async def read(self) -> None:
        await self._database.transact_ahead(self._known.read)

    async def follow(self, old: str, new: str) -> None:
        await self._database.transact_ahead(lambda tx: self._follow(tx, old, new))

    async def meet(self, channel: str) -> str:
        """For an id that Slack has just sent. Returns the one that the records have.

        Slack's news of a change can be late, or lost. But to see the new id is news enough.
        """
        if id_once_shared(channel):
            await self.read()
        elif (old := id_before_sharing(channel)) and channel not in self._met:
            await self._database.transact_ahead(lambda tx: self._follow_if_any(tx, old, channel))
            self._met.add(channel)
        return self.new_ids.get(channel, channel)

    def _follow_if_any(self, tx: Transaction, old: str, new: str) -> None:
        self._known.read(tx)
        if has_records(tx, old):
            self._follow(tx, old, new)

    def _follow(self, tx: Transaction, old: str, new: str) -> None:
        move_channel(tx, old, new)
        self._known.read(tx)  # Now, since the runs that it woke go on in this transaction.
