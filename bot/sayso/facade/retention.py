"""Erasing: by age in the background, and on an operator's word."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import structlog

from sayso.facade.conversations import FrontDoor, StoreError
from sayso.facade.sign_ins import SignIns
from sayso.settings import Settings
from sayso.settings.schema import Retention
from sayso.store import credentials
from sayso.store.maintenance import purging
from sayso.store.maintenance.sqlite_file import scrub

log = structlog.get_logger()

_LONGEST_REST = 3600.0


@dataclass
class PurgeResult:
    removed: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)


class Eraser:
    def __init__(self, door: FrontDoor) -> None:
        self._door, self._database = door, door.database
        self._transact = door.database.transact

    async def enforce(self, retention: Retention) -> None:
        """Sweep until cancelled. Replicas may all do so: what one has erased, the next passes."""
        ages = [age for age in retention.model_dump().values() if age]
        while ages:
            try:
                if removed := await self._sweep(retention):
                    await asyncio.to_thread(scrub, self._database)
                    log.info("retention applied", removed=dict(removed))
            except StoreError as error:
                log.warning("retention is delayed", error=str(error))
            await asyncio.sleep(min(_LONGEST_REST, *ages))

    async def thread_at(self, channel: str, ts: str) -> list[str]:
        return await self._transact(purging.thread_at, channel, ts)

    async def thread_named(self, thread_or_run: str) -> list[str]:
        return await self._transact(purging.thread_named, thread_or_run)

    async def threads_of(self, person: str) -> list[str]:
        return await self._transact(purging.threads_of, person)

    async def lasting_of(self, person: str) -> Counter[str]:
        return +await self._transact(purging.lasting_of, person)

    async def connections_of(self, person: str) -> set[str]:
        held = await self._transact(credentials.connections_of, person)
        return held | {*await SignIns(self._door).of_owner(person)}

    async def disconnect(self, person: str, settings: Settings) -> dict[str, bool]:
        """End all their connections. Returns whether each one's tokens are revoked too."""
        if not (names := await self.connections_of(person)):
            return {}
        from sayso.facade.connections import end_connection  # These are slow to import.
        from sayso.facade.vault import Vault
        from sayso_tools.connections.keyring import Keyring

        keys = settings.env.secret_keys
        keyring = Keyring(settings.sign_ins, Vault(self._door, keys)) if keys else None
        ended = {
            name: await end_connection(self._door, keyring, person, name, None)
            for name in sorted(names)
        }
        await asyncio.to_thread(scrub, self._database)
        return ended

    async def purge(self, thread_ids: Iterable[str]) -> PurgeResult:
        outcome = PurgeResult()
        for thread_id in thread_ids:
            try:
                erased = await self._transact(purging.purge_thread, thread_id)
            except purging.Busy as busy:
                outcome.problems.append(f"Thread {thread_id} was left alone: {busy}.")
            else:
                outcome.removed += Counter(threads=1) + await self._finish(erased)
        if outcome.removed:
            try:
                await asyncio.to_thread(scrub, self._database, rebuild=True)
            except StoreError as error:
                outcome.problems.append(str(error))
        return outcome

    async def _sweep(self, retention: Retention) -> Counter[str]:
        now = await self._transact(lambda tx: tx.now)
        removed: Counter[str] = Counter()
        for age, files_only in ((retention.transcripts, False), (retention.files, True)):
            if age:
                removed += await self._expire_threads(now - timedelta(seconds=age), files_only)
        if retention.audit:
            removed += await self._expire_entries(now - timedelta(seconds=retention.audit))
        return removed

    async def _expire_threads(self, before: datetime, files_only: bool) -> Counter[str]:
        removed: Counter[str] = Counter()
        after: str | None = ""
        while after is not None:
            stale, after = await self._transact(
                purging.stale_threads, after, before, files_only=files_only
            )
            for thread_id in stale:
                try:
                    erased = await self._transact(
                        purging.expire_thread, thread_id, before, files_only=files_only
                    )
                except StoreError:
                    raise
                except Exception:
                    log.exception("retention passed over a thread", thread=thread_id)
                else:
                    removed += await self._finish(erased)
        return removed

    async def _expire_entries(self, before: datetime) -> Counter[str]:
        total = 0
        after: int | None = 0
        while after is not None:
            count, after = await self._transact(purging.expire_entries, after, before)
            total += count
        return Counter({"audit entries": total})

    async def _finish(self, erased: purging.Erased) -> Counter[str]:
        for blob in erased.blobs:
            while await self._transact(purging.drop_chunks, blob):
                pass
        return erased.counts
