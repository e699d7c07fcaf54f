"""The tools of servers that need a sign-in, as they were last listed."""

from collections.abc import Callable
from typing import Any

from sqlmodel import select

from sayso.store.engine.database import Transaction
from sayso.store.tables import ToolList
from sayso_tools.support.fingerprints import digest


def read(tx: Transaction, server: str, known: str) -> tuple[str, dict[str, Any]] | None:
    """With its digest, unless that is the `known` one."""
    changed = select(ToolList).where(ToolList.server == server, ToolList.digest != known)
    return next(((row.digest, row.listing) for row in tx.exec(changed).all()), None)


def revise(
    tx: Transaction, server: str, change: Callable[[dict[str, Any]], dict[str, Any]]
) -> None:
    tx.lock(f"tools of {server}")
    row = tx.get(ToolList, server, fresh=True)
    listing = change(row.listing if row else {})
    if (new := digest(listing)) != (row and row.digest):
        tx.merge(ToolList(server=server, digest=new, listing=listing))
