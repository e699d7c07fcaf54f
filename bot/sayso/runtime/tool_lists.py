"""Where a server that needs a sign-in keeps its list of tools."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any

from sayso.store import tool_lists
from sayso.store.engine.database import Database, StoreError
from sayso_tools.support.fingerprints import digest

_Listing = dict[str, Any]


class StoredLists:
    def __init__(self, database: Database) -> None:
        self._transact, self.is_shared = database.transact_aside, database.is_postgres

    async def read(self, server: str, known: str) -> tuple[str, _Listing] | None:
        with suppress(StoreError):
            return await self._transact(lambda tx: deepcopy(tool_lists.read(tx, server, known)))
        return None

    async def revise(self, server: str, change: Callable[[_Listing], _Listing]) -> None:
        with suppress(StoreError):
            await self._transact(lambda tx: tool_lists.revise(tx, server, change))


class UnstoredLists:
    """For a command that finds no database."""

    is_shared = False

    def __init__(self) -> None:
        self._lists: dict[str, _Listing] = {}

    async def read(self, server: str, known: str) -> tuple[str, _Listing] | None:
        listing = self._lists.get(server)
        return (now, listing) if listing and (now := digest(listing)) != known else None

    async def revise(self, server: str, change: Callable[[_Listing], _Listing]) -> None:
        self._lists[server] = change(self._lists.get(server, {}))
