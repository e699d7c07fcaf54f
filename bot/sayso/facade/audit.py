"""The audit log: sealing it, reading it and checking it."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass

import structlog

from sayso.domain.call_rows import ReportedCall
from sayso.facade.conversations import FrontDoor, StoreError
from sayso.store import audit
from sayso.store.audit import FIELDS, GENESIS, AuditEntry, Filter
from sayso.store.call_report import CallSearch, calls_after
from sayso.store.tables import Seal

__all__ = ["FIELDS", "Audit", "AuditEntry", "ChainCheck", "ChainFault", "Filter"]

log = structlog.get_logger()


@dataclass(frozen=True)
class ChainFault:
    entry: int | None
    message: str


@dataclass
class ChainCheck:
    """The counts and the head are those of the chain as far as it holds."""

    entries: int = 0
    purged: int = 0
    head: str = GENESIS
    fault: ChainFault | None = None


class Audit:
    def __init__(self, door: FrontDoor, interval: float = 2) -> None:
        self._transact = door.database.transact
        self._interval = interval

    async def run(self) -> None:
        """Seal new entries until cancelled."""
        while True:
            try:
                await self.seal()
            except StoreError as error:
                log.warning("sealing the audit log is delayed", error=str(error))
            await asyncio.sleep(self._interval)

    async def seal(self) -> None:
        while await self._transact(audit.seal_batch) == audit.BATCH:
            pass

    async def entries(self, wanted: Filter) -> AsyncIterator[AuditEntry]:
        """Oldest first. No transaction is open while the caller deals with one."""
        after = None
        while True:
            entries, after = await self._transact(audit.page_after, after, wanted)
            for entry in entries:
                yield entry
            if after is None:
                return

    async def calls(self, wanted: Filter, outcome: str | None) -> AsyncIterator[ReportedCall]:
        """Run by run, the oldest first, and as briefly."""
        search, bookmark = CallSearch(wanted, outcome, reads_the_log=True), None
        while True:
            calls, bookmark = await self._transact(calls_after, bookmark, search)
            for call in calls:
                yield call
            if bookmark is None:
                return

    async def verify(self, noted_head: str | None = None) -> ChainCheck:
        """Only if the chain holds are the latest entries sealed, so that the head covers them."""
        verdict = ChainCheck()
        passed = await self._follow(verdict, noted_head)
        stray = await self._transact(audit.first_without_seal)
        if stray is not None and (verdict.fault is None or stray < (verdict.fault.entry or 0)):
            verdict.fault = ChainFault(
                stray, f"Entry {stray} is marked as sealed, but has no seal."
            )
        if verdict.fault is None and noted_head and not passed:
            problem = "The noted head is not in the chain: the log was cut short or rewritten."
            verdict.fault = ChainFault(None, problem)
        if verdict.fault is None:
            await self.seal()
            await self._follow(verdict)
        return verdict

    async def _follow(self, verdict: ChainCheck, landmark: str | None = None) -> bool:
        """Extend a verdict to the chain's end or first fault. True if it passed `landmark`."""
        passed = verdict.head == landmark
        while links := await self._transact(audit.links_after, verdict.entries or None):
            for seal, entry in links:
                if problem := _problem(seal, entry, verdict):
                    verdict.fault = ChainFault(seal.event_id, f"Entry {seal.event_id} {problem}.")
                    return passed
                verdict.entries, verdict.head = seal.number, seal.link
                if entry is None:
                    verdict.purged += 1
                passed |= seal.link == landmark
        return passed


def _problem(seal: Seal, entry: AuditEntry | None, so_far: ChainCheck) -> str | None:
    if seal.number != so_far.entries + 1:
        return f"follows a gap: link {so_far.entries + 1} of the chain is missing"
    if seal.link != audit.link_of(so_far.head, seal.number, seal.event_id, seal.digest):
        return "has a seal that was altered"
    if entry is None:
        return None if seal.salt is None else "is missing"
    if seal.salt is None:
        return "is marked as purged, but is still there"
    return None if audit.digest_of(entry, seal.salt) == seal.digest else "was altered"
