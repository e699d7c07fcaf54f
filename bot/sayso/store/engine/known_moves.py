"""What this process knows of channels whose id has changed. The settings read it too."""

import math
import time

from sqlmodel import select

from sayso.store.engine.query import Query
from sayso.store.engine.transaction import Transaction
from sayso.store.tables import ChannelMove

_ALL = Query(select(ChannelMove))
_FRESH_FOR = 5


class KnownMoves:
    def __init__(self) -> None:
        self.new_ids: dict[str, str] = {}
        """By old id."""
        self._read_for: dict[str, float] = {}

    def read(self, tx: Transaction) -> None:
        self.new_ids.update({move.old_id: move.new_id for move in tx.fetch(_ALL)})

    def meet(self, tx: Transaction, channel: str) -> None:
        """Before work in a channel. Another replica may have moved a thread there just now."""
        if (now := time.monotonic()) - self._read_for.get(channel, -math.inf) > _FRESH_FOR:
            self.read(tx)
            self._read_for[channel] = now
